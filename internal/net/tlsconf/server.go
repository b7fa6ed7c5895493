package tlsconf

import (
	"crypto/tls"

	"flume-agent/flume"
)

// Server is the TLS keys of a source.
type Server struct {
	Enabled           bool `key:"ssl" default:"false" help:"Accept TLS connections only. Needs a keystore."`
	RequireClientCert bool `key:"require-client-cert" default:"false" help:"Refuse clients that have no certificate which the truststore vouches for."`
	Stores
	Negotiation
}

// Config reads the stores, and returns nil if TLS is off. The configuration
// takes up renewed stores by itself.
func (o Server) Config(env *flume.Env) (*tls.Config, error) {
	if !o.Enabled {
		if o.RequireClientCert {
			return nil, flume.Invalidf("require-client-cert", "needs ssl = true")
		}
		if o.Keystore != "" {
			env.Config.Warnf("keystore", "is not used, and connections are not encrypted, without ssl = true")
		}
		return nil, nil
	}
	base, err := o.Negotiation.Config(env.Config, env.System)
	if err != nil {
		return nil, err
	}
	files := storeFiles{identity: o.keystore(env.System)}
	if files.identity.Path == "" {
		return nil, flume.Invalidf("keystore", "is required with ssl = true")
	}
	switch {
	case o.RequireClientCert:
		files.trust = o.truststore(env.System)
		if files.trust.Path == "" {
			return nil, flume.Invalidf("truststore", "is required with require-client-cert = true")
		}
	case o.Truststore != "":
		env.Config.Warnf("truststore", "is not used, and any client is let in, without require-client-cert = true")
	}
	current, err := files.follow(env.Log, func(m credentials) *tls.Config {
		c := base.Clone()
		c.Certificates = m.identity
		if o.RequireClientCert {
			Trust{Certificates: m.authorities, Log: env.Log}.verifyClients(c)
		}
		return c
	})
	if err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current(), nil }}, nil
}
