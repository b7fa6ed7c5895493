package http

import (
	"crypto/tls"

	"flume-agent/internal/config"
	"flume-agent/internal/tlsconf"
)

// clientTLS uses the process's stores, as Flume's sink uses the JVM's.
func clientTLS(system config.System) (secure *tls.Config, err error) {
	secure = &tls.Config{}
	if store := tlsconf.GlobalTruststore(system); store.Path != "" {
		if secure.RootCAs, err = store.Authorities(); err != nil {
			return nil, config.Invalidf("endpoint", "the truststore of javax.net.ssl.trustStore: %w", err)
		}
	}
	if store := tlsconf.GlobalKeystore(system); store.Path != "" {
		identity, err := store.Identity()
		if err != nil {
			return nil, config.Invalidf("endpoint", "the keystore of javax.net.ssl.keyStore: %w", err)
		}
		secure.Certificates = []tls.Certificate{identity}
	}
	return secure, nil
}
