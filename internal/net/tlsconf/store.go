package tlsconf

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
)

// Store is a file of keys and certificates: JKS, PKCS12 or PEM. Its content
// tells which, since Java too loads either of the first two under either name.
type Store struct {
	Path, Password string
	// KeyPath is the private key of a PEM store, if it has a file of its own.
	KeyPath string
	// KeyPassword is that of the key in a JKS store, if it differs from the store's.
	KeyPassword string
}

// contents is what a store holds, in DER.
type contents struct {
	// key is in PKCS #8, and chain starts with its certificate.
	key            []byte
	chain, trusted [][]byte
}

// Identity returns the store's private key with its certificate chain.
func (s Store) Identity() (tls.Certificate, error) {
	certificates, key, err := s.read(true)
	if err != nil {
		return tls.Certificate{}, err
	}
	if !bytes.Contains(key, []byte("PRIVATE KEY-----")) {
		return tls.Certificate{}, fmt.Errorf("%s holds no private key", cmp.Or(s.KeyPath, s.Path))
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		return tls.Certificate{}, fmt.Errorf("the PEM key in %s is encrypted; decrypt it, or put it in a PKCS12 store", cmp.Or(s.KeyPath, s.Path))
	}
	identity, err := tls.X509KeyPair(certificates, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s holds no usable RSA, EC or Ed25519 key with its certificate: %w", s.Path, err)
	}
	return identity, nil
}

// Authorities returns the certificates that the store trusts. As in Java, that of its own key is one.
func (s Store) Authorities() (*x509.CertPool, error) {
	certificates, _, err := s.read(false)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no certificate", s.Path)
	}
	return pool, nil
}

// IsPEM reports whether the store is a readable PEM file.
func (s Store) IsPEM() bool {
	data, _ := os.ReadFile(s.Path)
	return isPEM(data)
}

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// read returns, as PEM, either the identity or the trusted certificates.
func (s Store) read(identity bool) (certificates, key []byte, err error) {
	data, err := readText(s.Path)
	if err != nil {
		return nil, nil, err
	}
	var c contents
	switch {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		c, err = s.decodeJKS(data, identity)
	case isPEM(data):
		key, err = readText(cmp.Or(s.KeyPath, s.Path))
		return data, key, err
	case bytes.HasPrefix(data, []byte(asn1Sequence)):
		c, err = s.decodePKCS12(data)
	default:
		err = errors.New("it is not a JKS, PKCS12 or PEM file")
	}
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot read %s: %w", s.Path, err)
	case !identity:
		return encodePEM("CERTIFICATE", c.trusted...), nil, nil
	case c.key == nil:
		return nil, nil, nil
	}
	return encodePEM("CERTIFICATE", c.chain...), encodePEM("PRIVATE KEY", c.key), nil
}

// readText reads a file less its byte order mark, which would hide the first block of a PEM file.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

func encodePEM(kind string, blocks ...[]byte) []byte {
	var text []byte
	for _, der := range blocks {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return text
}
