// Package tlsconf turns Flume's TLS keys, and the stores that they name, into
// configurations for crypto/tls. A component embeds Server or Client in its options.
package tlsconf

import (
	"cmp"
	"os"
	"strings"

	"flume-agent/flume"
)

// Stores is the keys that name a component's identity and whom it trusts.
type Stores struct {
	Keystore           string       `key:"keystore" help:"The JKS, PKCS12 or PEM file with this side's key and certificates. A server falls back on -Djavax.net.ssl.keyStore, then $FLUME_SSL_KEYSTORE_PATH."`
	KeystorePassword   flume.Secret `key:"keystore-password" help:"The password of the keystore, or of an encrypted PEM key."`
	KeystoreType       string       `key:"keystore-type" oneof:"JKS PKCS12 PEM" help:"Not needed: the file's content decides."`
	KeystoreKey        string       `key:"keystore-key" help:"The PEM file with the private key, if a PEM keystore holds only certificates."`
	Truststore         string       `key:"truststore" help:"The JKS, PKCS12 or PEM file with the certificates to trust. Falls back on -Djavax.net.ssl.trustStore, then $FLUME_SSL_TRUSTSTORE_PATH."`
	TruststorePassword flume.Secret `key:"truststore-password" help:"The truststore's password. A JKS store can be read without it."`
	TruststoreType     string       `key:"truststore-type" oneof:"JKS PKCS12 PEM" help:"Not needed: the file's content decides."`
}

// GlobalKeystore returns the keystore of components that name none. Its Path may be empty.
func GlobalKeystore(system flume.System) Store {
	return Store{
		Path:     global(system, "javax.net.ssl.keyStore", "FLUME_SSL_KEYSTORE_PATH"),
		Password: global(system, "javax.net.ssl.keyStorePassword", "FLUME_SSL_KEYSTORE_PASSWORD"),
	}
}

// GlobalTruststore returns the truststore of components that name none. Its Path may be empty.
func GlobalTruststore(system flume.System) Store {
	return Store{
		Path:     global(system, "javax.net.ssl.trustStore", "FLUME_SSL_TRUSTSTORE_PATH"),
		Password: global(system, "javax.net.ssl.trustStorePassword", "FLUME_SSL_TRUSTSTORE_PASSWORD"),
	}
}

func global(system flume.System, property, variable string) string {
	return cmp.Or(system[property], os.Getenv(variable))
}

func (o Stores) keystore(system flume.System) Store {
	fallback := GlobalKeystore(system)
	return Store{Path: cmp.Or(o.Keystore, fallback.Path), Password: cmp.Or(string(o.KeystorePassword), fallback.Password), KeyPath: o.KeystoreKey}
}

func (o Stores) truststore(system flume.System) Store {
	fallback := GlobalTruststore(system)
	return Store{Path: cmp.Or(o.Truststore, fallback.Path), Password: cmp.Or(string(o.TruststorePassword), fallback.Password)}
}

// Negotiation is the keys that narrow the protocols and cipher suites, by Java's names.
type Negotiation struct {
	IncludeProtocols    []string `key:"include-protocols" help:"The protocols allowed, of TLSv1.2 and TLSv1.3. Falls back on -Dflume.ssl.include.protocols, then $FLUME_SSL_INCLUDE_PROTOCOLS."`
	ExcludeProtocols    []string `key:"exclude-protocols" help:"The protocols not allowed. Falls back on -Dflume.ssl.exclude.protocols, then $FLUME_SSL_EXCLUDE_PROTOCOLS."`
	IncludeCipherSuites []string `key:"include-cipher-suites" help:"The cipher suites allowed. Falls back on -Dflume.ssl.include.cipherSuites, then $FLUME_SSL_INCLUDE_CIPHERSUITES."`
	ExcludeCipherSuites []string `key:"exclude-cipher-suites" help:"The cipher suites not allowed. Falls back on -Dflume.ssl.exclude.cipherSuites, then $FLUME_SSL_EXCLUDE_CIPHERSUITES."`
}

// names returns a list as set, or else its global fallback. Commas separate too.
func names(own []string, system flume.System, property string) []string {
	variable := strings.ToUpper(strings.ReplaceAll(property, ".", "_"))
	text := cmp.Or(strings.Join(own, " "), global(system, property, variable))
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}
