package http

import (
	"crypto/tls"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
)

// clientTLS uses the process's stores, as Flume's sink uses the JVM's.
func clientTLS(env *flume.Env) (secure *tls.Config, err error) {
	secure = &tls.Config{}
	trust := tlsconf.Trust{Log: env.Log}
	if store := tlsconf.GlobalTruststore(env.System); store.Path != "" {
		trust.Certificates, err = store.Authorities()
		if err != nil {
			return nil, flume.Invalidf("endpoint", "the truststore of javax.net.ssl.trustStore: %w", err)
		}
	}
	if store := tlsconf.GlobalKeystore(env.System); store.Path != "" {
		identity, err := store.Identity()
		if err != nil {
			return nil, flume.Invalidf("endpoint", "the keystore of javax.net.ssl.keyStore: %w", err)
		}
		secure.Certificates = []tls.Certificate{identity}
	}
	trust.VerifyServers(secure)
	return secure, nil
}
