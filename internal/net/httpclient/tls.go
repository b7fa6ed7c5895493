package httpclient

import (
	"crypto/tls"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
)

// TLS is the keys for an https endpoint.
type TLS struct {
	TrustAll       bool  `key:"trust-all-certs" default:"false" help:"Accept any server certificate. Traffic is encrypted, but anyone can pose as the server."`
	VerifyHostname *bool `key:"verify-hostname" help:"Check that the server's certificate names the host. On unless set to false."`
	tlsconf.Stores
}

// unusedStores returns the keys of the stores that an endpoint has no use for.
func (o TLS) unusedStores(endpoint URL) (keys []string) {
	if o.Keystore != "" && !endpoint.isHTTPS() {
		keys = append(keys, "keystore")
	}
	if o.Truststore != "" && !endpoint.isHTTPS() {
		keys = append(keys, "truststore")
	}
	return keys
}

// config reads the stores, and returns nil for an http endpoint.
func (o TLS) config(endpoint URL, base *tls.Config, env *flume.Env) (*tls.Config, error) {
	if !endpoint.isHTTPS() {
		return nil, nil //nolint:nilnil // That is no TLS.
	}
	if o.VerifyHostname == nil {
		o.VerifyHostname = new(!o.TrustAll)
	}
	current, err := tlsconf.Client{TrustAll: o.TrustAll, VerifyHostname: o.VerifyHostname, Stores: o.Stores}.ConfigFrom(base, env)
	if err != nil {
		return nil, err
	}
	secure := current().Clone()
	if o.Keystore != "" {
		// Client certificates are short-lived, so take up a renewed one.
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &current().Certificates[0], nil
		}
	}
	return secure, nil
}
