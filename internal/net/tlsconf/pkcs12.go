package tlsconf

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const asn1Sequence = "\x30"

func (s Store) decodePKCS12(data []byte) (contents, error) {
	key, leaf, others, err := pkcs12.DecodeChain(data, s.Password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return contents{}, errPassword
	}
	if err == nil {
		c := contents{chain: raw(append([]*x509.Certificate{leaf}, others...))}
		c.trusted = c.chain
		c.key, err = x509.MarshalPKCS8PrivateKey(key)
		return c, err
	}
	trusted, trustErr := pkcs12.DecodeTrustStore(data, s.Password)
	switch {
	case trustErr == nil:
		return contents{trusted: raw(trusted)}, nil
	case strings.Contains(trustErr.Error(), "not marked as trusted"):
		// The library has checked the password and the seal by now.
		unmarked, err := decodeUnmarked(data, s.Password)
		return contents{trusted: unmarked}, err
	}
	return contents{}, fmt.Errorf("it is neither a PKCS12 keystore (%w) nor a truststore (%w)", err, trustErr)
}

func raw(certificates []*x509.Certificate) [][]byte {
	ders := make([][]byte, len(certificates))
	for i, certificate := range certificates {
		ders[i] = certificate.Raw
	}
	return ders
}
