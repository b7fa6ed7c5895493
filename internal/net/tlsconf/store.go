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
	"slices"
)

// Store is a file of keys and certificates: JKS, PKCS12 or PEM. Its content
// tells which, since Java too loads either of the first two under either name.
type Store struct {
	Path, Password string
	// KeyPath is the private key of a PEM store, if it has a file of its own.
	KeyPath string
	// KeyPassword is that of the key in a JKS or PEM store, if it differs from the store's.
	KeyPassword string
}

// contents is what a store holds, in DER.
type contents struct {
	// chain has the key's certificate and its authorities, in any order.
	key            []byte
	chain, trusted [][]byte
}

// Identity returns the store's private key with its certificate chain.
func (s Store) Identity() (tls.Certificate, error) {
	c, err := s.read(true)
	if err != nil {
		return tls.Certificate{}, err
	}
	if c.key == nil {
		return tls.Certificate{}, fmt.Errorf("%s holds no private key", cmp.Or(s.KeyPath, s.Path))
	}
	key, firstErr := encodePEM("PRIVATE KEY", c.key), error(nil)
	for i, leaf := range c.chain {
		identity, err := tls.X509KeyPair(encodePEM("CERTIFICATE", leaf), key)
		if err == nil {
			identity.Certificate = inChainOrder(identity.Leaf, slices.Concat(c.chain[:i], c.chain[i+1:]))
			return identity, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return tls.Certificate{}, fmt.Errorf("%s holds no usable RSA, EC or Ed25519 key with its certificate: %w",
		s.Path, cmp.Or(firstErr, errors.New("there is no certificate")))
}

// inChainOrder returns leaf, then each certificate's issuer in turn, and then any others.
func inChainOrder(leaf *x509.Certificate, others [][]byte) [][]byte {
	chain := [][]byte{leaf.Raw}
	for left, issuer := parseCertificates(others), leaf.RawIssuer; ; {
		i := slices.IndexFunc(left, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, issuer) })
		if i < 0 {
			break
		}
		chain, issuer = append(chain, left[i].Raw), left[i].RawIssuer
		left = slices.Delete(left, i, i+1)
	}
	for _, der := range others {
		if !slices.ContainsFunc(chain, func(placed []byte) bool { return bytes.Equal(placed, der) }) {
			chain = append(chain, der)
		}
	}
	return chain
}

// Authorities returns the certificates that the store trusts. As in Java, that of its own key is one.
func (s Store) Authorities() ([]*x509.Certificate, error) {
	c, err := s.read(false)
	if err != nil {
		return nil, err
	}
	certificates := parseCertificates(c.trusted)
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate", s.Path)
	}
	return certificates, nil
}

// parseCertificates leaves out those that crypto/x509 cannot read, since a large store often has a few.
func parseCertificates(ders [][]byte) (certificates []*x509.Certificate) {
	for _, der := range ders {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// isPEM reports whether the store is a readable PEM file.
func (s Store) isPEM() bool {
	data, _ := os.ReadFile(s.Path)
	return isPEM(data)
}

func (s Store) read(withKey bool) (c contents, err error) {
	data, err := readText(s.Path)
	if err != nil {
		return c, err
	}
	switch {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		c, err = s.decodeJKS(data, withKey)
	case isPEM(data):
		c, err = s.decodePEM(data, withKey)
	case bytes.HasPrefix(data, []byte(asn1Sequence)):
		c, err = s.decodePKCS12(data)
	default:
		err = errors.New("it is not a JKS, PKCS12 or PEM file")
	}
	if err != nil {
		return c, fmt.Errorf("cannot read %s: %w", s.Path, err)
	}
	return c, nil
}

// readText reads a file less its byte order mark, which would hide the first block of a PEM file.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
