// Package tlstest issues throwaway certificates for tests.
package tlstest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// Password is that of every store written here.
const Password = "changeit"

// Identity is a key and its certificate.
type Identity struct {
	Key         *ecdsa.PrivateKey
	Certificate *x509.Certificate
	// issuers is the rest of its chain.
	issuers []*x509.Certificate
	t       testing.TB
}

// NewAuthority returns a self-signed identity that can issue others.
func NewAuthority(t testing.TB) Identity {
	return Identity{t: t}.Sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns an identity for a host name or an address.
func (id Identity) Issue(host string) Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	return id.Sign(template)
}

// Sign returns an identity made from a template. It is valid for 25 hours, from an hour ago unless the template says when.
func (id Identity) Sign(template *x509.Certificate) Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	id.must(err)
	issuers := id.chain()
	if id.Key == nil {
		id.Key, id.Certificate, issuers = key, template, nil
	}
	template.NotBefore = cmp.Or(template.NotBefore, time.Now().Add(-time.Hour))
	template.NotAfter = template.NotBefore.Add(25 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, id.Certificate, key.Public(), id.Key)
	id.must(err)
	certificate, err := x509.ParseCertificate(der)
	id.must(err)
	return Identity{key, certificate, issuers, id.t}
}

func (id Identity) chain() []*x509.Certificate {
	return append([]*x509.Certificate{id.Certificate}, id.issuers...)
}

// TLS returns the key and its whole chain.
func (id Identity) TLS() tls.Certificate {
	c := tls.Certificate{PrivateKey: id.Key}
	for _, certificate := range id.chain() {
		c.Certificate = append(c.Certificate, certificate.Raw)
	}
	return c
}

// CertificatePEM returns the certificate as PEM.
func (id Identity) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Certificate.Raw})
}

// KeyDER returns the key in PKCS #8.
func (id Identity) KeyDER() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(id.Key)
	id.must(err)
	return der
}

// KeyPEM returns the key as PEM.
func (id Identity) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: id.KeyDER()})
}

// Keystore writes a PKCS12 keystore, and returns its path.
func (id Identity) Keystore() string { return id.KeystoreOf(id.chain()...) }

// KeystoreOf writes a PKCS12 keystore with the key and these certificates, and returns its path.
func (id Identity) KeystoreOf(certificates ...*x509.Certificate) string {
	data, err := pkcs12.Modern2023.Encode(id.Key, certificates[0], certificates[1:], Password)
	id.must(err)
	return File(id.t, data)
}

// Truststore writes a PKCS12 store that trusts the identity, and returns its path.
func (id Identity) Truststore() string {
	data, err := pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{id.Certificate}, Password)
	id.must(err)
	return File(id.t, data)
}

// KeystoreKeys writes a keystore, and returns the component keys that name it.
func (id Identity) KeystoreKeys() string {
	return "keystore = " + id.Keystore() + "\nkeystore-password = " + Password + "\n"
}

// TruststoreKeys writes a truststore, and returns the component keys that name it.
func (id Identity) TruststoreKeys() string {
	return "truststore = " + id.Truststore() + "\ntruststore-password = " + Password + "\n"
}

// File writes data into a new temporary file, and returns its path.
func File(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "store")
	Identity{t: t}.must(os.WriteFile(path, data, 0o600))
	return path
}

func (id Identity) must(err error) {
	id.t.Helper()
	if err != nil {
		id.t.Fatal(err)
	}
}
