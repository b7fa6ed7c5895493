package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	gssapi "github.com/twmb/franz-go/pkg/sasl/kerberos"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/kerberos"
	"flume-agent/internal/net/tlsconf"
)

// Security is the properties for TLS and SASL.
type Security struct {
	Protocol string `key:"security.protocol" default:"PLAINTEXT" oneof:"PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL" help:"Whether to encrypt with TLS, and whether to log in with SASL."`

	Truststore         string       `key:"ssl.truststore.location" help:"The JKS, PKCS12 or PEM file with the certificates to trust. Falls back on the agent's global truststore, then the system's authorities."`
	TruststorePassword flume.Secret `key:"ssl.truststore.password" help:"The truststore's password."`
	TruststoreType     string       `key:"ssl.truststore.type" oneof:"JKS PKCS12 PEM" help:"Not needed: the file's content decides."`
	Keystore           string       `key:"ssl.keystore.location" help:"The JKS, PKCS12 or PEM file with the client's key and certificates. Falls back on the agent's global keystore."`
	KeystorePassword   flume.Secret `key:"ssl.keystore.password" help:"The keystore's password."`
	KeystoreType       string       `key:"ssl.keystore.type" oneof:"JKS PKCS12 PEM" help:"Not needed: the file's content decides."`
	KeyPassword        flume.Secret `key:"ssl.key.password" help:"The password of an encrypted PEM key, or of a JKS key if it differs from the keystore's."`
	Protocols          []string     `key:"ssl.enabled.protocols" sep:"," help:"The protocols allowed, of TLSv1.2 and TLSv1.3."`
	NewestProtocol     string       `key:"ssl.protocol" oneof:"TLS TLSv1.2 TLSv1.3" help:"TLSv1.2 rules out TLSv1.3."`
	CipherSuites       []string     `key:"ssl.cipher.suites" sep:"," help:"The cipher suites allowed."`
	NameCheck          string       `key:"ssl.endpoint.identification.algorithm" oneof:"https" help:"The check of a broker's host name, which is on unless the next key turns it off."`
	SkipNameCheck      bool         `key:"ssl.disableTLSHostnameVerification" default:"false" help:"Check a broker's certificate, but not that it names the host."`

	Mechanism   string       `key:"sasl.mechanism" default:"GSSAPI" oneof:"PLAIN SCRAM-SHA-256 SCRAM-SHA-512 GSSAPI" help:"How to log in."`
	JAAS        flume.Secret `key:"sasl.jaas.config" help:"The login module and its options. Falls back on the KafkaClient entry of the file in -Djava.security.auth.login.config."`
	ServiceName string       `key:"sasl.kerberos.service.name" help:"The first part of the brokers' Kerberos principal. Falls back on the login module's serviceName."`
}

// tlsConfig returns nil if TLS is off. It reports problems to keys.
func (s Security) tlsConfig(keys flume.Config, system flume.System, log *zap.Logger) *tls.Config {
	if !strings.HasSuffix(s.Protocol, "SSL") {
		warnUnused(keys, "connections are not encrypted", "ssl.truststore.location", "ssl.keystore.location")
		return nil
	}
	negotiation := tlsconf.Negotiation{IncludeProtocols: s.Protocols, IncludeCipherSuites: s.CipherSuites}
	if s.NewestProtocol == "TLSv1.2" {
		negotiation.ExcludeProtocols = []string{"TLSv1.3"}
	}
	c, err := negotiation.Config(keys, system)
	if err != nil {
		keys.Errorf("security.protocol", "%v", errors.Unwrap(err))
		return nil
	}
	trust := tlsconf.Trust{AnyHost: s.SkipNameCheck, Log: log}
	if store := orGlobal(s.Truststore, s.TruststorePassword, tlsconf.GlobalTruststore(system)); store.Path != "" {
		trust.Certificates, err = store.Authorities()
		if err != nil {
			keys.Errorf("ssl.truststore.location", "%v", err)
		}
	}
	if store := orGlobal(s.Keystore, s.KeystorePassword, tlsconf.GlobalKeystore(system)); store.Path != "" {
		store.KeyPassword = string(s.KeyPassword)
		identity, err := store.Identity()
		if err != nil {
			keys.Errorf("ssl.keystore.location", "%v", err)
		}
		c.Certificates = []tls.Certificate{identity}
	}
	trust.VerifyServers(c)
	return c
}

func orGlobal(path string, password flume.Secret, global tlsconf.Store) tlsconf.Store {
	return tlsconf.Store{Path: cmp.Or(path, global.Path), Password: cmp.Or(string(password), global.Password)}
}

func warnUnused(keys flume.Config, consequence string, unused ...string) {
	for _, key := range unused {
		if keys.Has(key) {
			keys.Warnf(key, "is not used, and %s, with this %s", consequence, keys.FullKey("security.protocol"))
		}
	}
}

// mechanism returns nil if SASL is off. It reports problems to keys.
func (s Security) mechanism(keys flume.Config, system flume.System) sasl.Mechanism {
	if !strings.HasPrefix(s.Protocol, "SASL") {
		warnUnused(keys, "the client does not log in", "sasl.jaas.config", "sasl.mechanism")
		return nil
	}
	var mechanism sasl.Mechanism
	module, err := findLoginModule(string(s.JAAS), system)
	switch {
	case err != nil:
	case s.Mechanism == "GSSAPI":
		mechanism, err = s.kerberosMechanism(module, system)
	default:
		mechanism, err = s.passwordMechanism(module)
	}
	if err != nil {
		keys.Errorf("sasl.jaas.config", "%v", err)
	}
	return mechanism
}

func (s Security) passwordMechanism(module loginModule) (sasl.Mechanism, error) {
	user, password := module.options["username"], module.options["password"]
	switch {
	case !module.is("PlainLoginModule") && !module.is("ScramLoginModule"):
		return nil, fmt.Errorf("sasl.mechanism %s needs PlainLoginModule or ScramLoginModule; other Java classes cannot be loaded", s.Mechanism)
	case user == "" || password == "":
		return nil, errors.New("the login module needs a username and a password")
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: module.enabled("tokenauth")}
	switch s.Mechanism {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
}

func (s Security) kerberosMechanism(module loginModule, system flume.System) (sasl.Mechanism, error) {
	service := cmp.Or(s.ServiceName, module.options["serviceName"])
	login := kerberos.TicketCache{Path: module.options["ticketCache"], System: system}.Client
	switch {
	case !module.is("Krb5LoginModule"):
		return nil, errors.New("sasl.mechanism is GSSAPI, which needs Krb5LoginModule; for a password set it to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case service == "":
		return nil, errors.New("GSSAPI needs sasl.kerberos.service.name, or the login module's serviceName")
	case module.enabled("useKeyTab") && module.options["keyTab"] != "":
		login = kerberos.Account{Principal: module.options["principal"], Keytab: module.options["keyTab"], System: system}.Client
		if _, err := login(); err != nil {
			return nil, err
		}
	case !module.enabled("useTicketCache"):
		return nil, errors.New("the login module needs useKeyTab=true with a keyTab, or useTicketCache=true")
	}
	// Each connection logs in afresh, and so takes up a renewed keytab or ticket cache.
	mechanism := gssapi.Kerberos(func(context.Context) (gssapi.Auth, error) {
		client, err := login()
		return gssapi.Auth{Client: client, Service: service}, err
	})
	return canonicalHost{mechanism, net.DefaultResolver}, nil
}
