package httpclient

import (
	"crypto/tls"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
)

// Connection is the timeout and TLS keys of a sink that posts whole batches, to embed in its options.
type Connection struct {
	ConnectTimeout time.Duration `key:"connectTimeout" default:"10000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	RequestTimeout time.Duration `key:"requestTimeout" default:"120000" min:"1" unit:"ms" help:"How long to wait for a reply."`
	TrustAll       bool          `key:"trust-all-certs" default:"false" help:"Accept any server certificate. Traffic is encrypted, but anyone can pose as the server."`
	VerifyHostname *bool         `key:"verify-hostname" help:"Check that the server's certificate names the host. On unless set to false."`
	tlsconf.Stores
}

// Client reads the stores, and returns a client for an endpoint, whose scheme decides on TLS.
func (o Connection) Client(endpoint URL, maxReply int64, env *flume.Env) (*Client, error) {
	settings := Settings{
		ConnectTimeout: o.ConnectTimeout, RequestTimeout: o.RequestTimeout, MaxReply: maxReply, Proxies: Proxies(env.System), Metrics: env.Metrics,
	}
	if !endpoint.Secure() {
		if o.Keystore != "" || o.Truststore != "" {
			return nil, flume.Invalidf("endpoint", "must begin with https:// for the keystore or truststore to be used")
		}
		return New(settings), nil
	}
	if o.VerifyHostname == nil {
		o.VerifyHostname = new(!o.TrustAll)
	}
	current, err := tlsconf.Client{Enabled: true, TrustAll: o.TrustAll, VerifyHostname: o.VerifyHostname, Stores: o.Stores}.Config(env)
	if err != nil {
		return nil, err
	}
	settings.TLS, settings.Endpoint = current().Clone(), endpoint
	if o.Keystore != "" {
		// Client certificates are short-lived, so take up a renewed one.
		settings.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &current().Certificates[0], nil
		}
	}
	return New(settings), nil
}
