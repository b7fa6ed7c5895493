package tlsconf

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"flume-agent/flume"
)

// Client is the TLS keys of an RPC sink.
type Client struct {
	Enabled        bool  `key:"ssl" default:"false" help:"Connect with TLS. Without a truststore the system's authorities are trusted."`
	TrustAll       bool  `key:"trust-all-certs" default:"false" help:"Accept any server certificate. Traffic is encrypted, but anyone can pose as the server."`
	VerifyHostname *bool `key:"verify-hostname" help:"Check that the server's certificate names the host. Unset, it is on when a store is a PEM file, and otherwise off, as in Flume."`
	Stores
	Negotiation
}

// Config reads the stores, and returns nil if TLS is off. Call the result for
// each connection: it takes up renewed stores.
func (o Client) Config(env *flume.Env) (current func() *tls.Config, err error) {
	if !o.Enabled {
		for _, key := range []string{"truststore", "keystore"} {
			if env.Config.Has(key) {
				env.Config.Warnf(key, "is not used, and connections are not encrypted, without ssl = true")
			}
		}
		return nil, nil
	}
	base, err := o.Negotiation.Config(env.Config, env.System)
	if err != nil {
		return nil, err
	}
	return o.ConfigFrom(base, env)
}

// ConfigFrom is Config with TLS on, and with the protocols and cipher suites of base.
func (o Client) ConfigFrom(base *tls.Config, env *flume.Env) (current func() *tls.Config, err error) {
	var files storeFiles
	if o.Keystore != "" {
		files.identity = o.keystore(env.System)
	}
	if !o.TrustAll {
		files.trust = o.truststore(env.System)
	}
	checkName, err := o.checksName(env.Config, files)
	if err != nil {
		return nil, err
	}
	return files.follow(env.Log, func(m credentials) *tls.Config {
		c := base.Clone()
		c.Certificates, c.InsecureSkipVerify = m.identity, o.TrustAll
		if !o.TrustAll {
			Trust{Certificates: m.authorities, AnyHost: !checkName, Log: env.Log}.VerifyServers(c)
		}
		return c
	})
}

func (o Client) checksName(keys flume.Config, files storeFiles) (bool, error) {
	switch {
	case o.TrustAll && o.VerifyHostname != nil && *o.VerifyHostname:
		return false, flume.Invalidf("verify-hostname", "cannot be honoured with trust-all-certs = true")
	case o.TrustAll:
		keys.Notef("trust-all-certs", "anyone can pose as the server; prefer a truststore with verify-hostname = true")
	case o.VerifyHostname != nil:
		return *o.VerifyHostname, nil
	case files.trust.isPEM() || files.identity.isPEM():
		return true, nil
	case files.trust.Path == "":
		keys.Warnf("ssl", "any certificate from a public authority is accepted, whatever host it names; set verify-hostname = true")
	default:
		keys.Notef("ssl", "the server's certificate is checked but not its host name, as in Flume; consider verify-hostname = true")
	}
	return false, nil
}

// Handshake secures a connection that was dialled to address. It closes the connection if it fails.
func Handshake(ctx context.Context, conn net.Conn, c *tls.Config, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address) // It has just been dialled.
	secure := tls.Client(conn, forHost(c, host))
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", address, err)
	}
	return secure, nil
}
