package tlsconf

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
)

// The parts of RFC 7292 that lead to a store's certificates.
type (
	pfx struct {
		Version  int
		AuthSafe struct {
			Type    asn1.ObjectIdentifier
			Content []byte `asn1:"explicit,tag:0"`
		}
	}
	encryptedSafe struct {
		Type asn1.ObjectIdentifier
		Data struct {
			Version int
			Content struct {
				Type       asn1.ObjectIdentifier
				Scheme     pkix.AlgorithmIdentifier
				Ciphertext []byte `asn1:"tag:0"`
			}
		} `asn1:"explicit,tag:0"`
	}
	certificateBag struct {
		Type  asn1.ObjectIdentifier
		Value struct {
			Type asn1.ObjectIdentifier
			DER  []byte `asn1:"explicit,tag:0"`
		} `asn1:"explicit,tag:0"`
	}
)

var errUnmarked = errors.New("its certificates lack Java's trust mark, and are not encrypted as OpenSSL 3 does by default; give them as a PEM file")

// decodeUnmarked reads what `openssl pkcs12 -export -nokeys` writes, which
// go-pkcs12 refuses because the certificates lack Java's trust mark.
func decodeUnmarked(data []byte, password string) (certificates [][]byte, err error) {
	var store pfx
	var safes []encryptedSafe
	ok := unmarshal(data, &store)
	if ok {
		ok = unmarshal(store.AuthSafe.Content, &safes)
	}
	if !ok || len(safes) != 1 {
		return nil, errUnmarked
	}
	content := safes[0].Data.Content
	plaintext, err := decrypt(content.Scheme, content.Ciphertext, password)
	if err != nil {
		return nil, errUnmarked
	}
	var bags []certificateBag
	if !unmarshal(plaintext, &bags) {
		return nil, errUnmarked
	}
	for _, bag := range bags {
		certificates = append(certificates, bag.Value.DER)
	}
	return certificates, nil
}
