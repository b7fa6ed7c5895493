package tlsconf

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
)

// The parts of RFC 7292 and RFC 8018 that lead to a store's certificates.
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
				Type   asn1.ObjectIdentifier
				Scheme struct {
					ID     asn1.ObjectIdentifier
					Params pbes2
				}
				Ciphertext []byte `asn1:"tag:0"`
			}
		} `asn1:"explicit,tag:0"`
	}
	pbes2 struct {
		KDF struct {
			ID     asn1.ObjectIdentifier
			Params struct {
				Salt       []byte
				Iterations int
				KeyLength  int `asn1:"optional"`
				PRF        pkix.AlgorithmIdentifier
			}
		}
		Cipher struct {
			ID asn1.ObjectIdentifier
			IV []byte
		}
	}
	certificateBag struct {
		Type  asn1.ObjectIdentifier
		Value struct {
			Type asn1.ObjectIdentifier
			DER  []byte `asn1:"explicit,tag:0"`
		} `asn1:"explicit,tag:0"`
	}
)

const hmacWithSHA256, aes256CBC = "1.2.840.113549.2.9", "2.16.840.1.101.3.4.1.42"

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
	kdf, block := content.Scheme.Params.KDF.Params, content.Scheme.Params.Cipher
	if kdf.PRF.Algorithm.String() != hmacWithSHA256 || block.ID.String() != aes256CBC ||
		len(block.IV) != aes.BlockSize || len(content.Ciphertext)%aes.BlockSize != 0 {
		return nil, errUnmarked
	}
	key, err := pbkdf2.Key(sha256.New, password, kdf.Salt, kdf.Iterations, 32)
	if err != nil {
		return nil, err
	}
	aes256, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	plaintext := make([]byte, len(content.Ciphertext))
	cipher.NewCBCDecrypter(aes256, block.IV).CryptBlocks(plaintext, content.Ciphertext)
	var bags []certificateBag
	if !unmarshal(plaintext, &bags) {
		return nil, errUnmarked
	}
	for _, bag := range bags {
		certificates = append(certificates, bag.Value.DER)
	}
	return certificates, nil
}

// unmarshal ignores what follows the value, such as padding.
func unmarshal[T any](der []byte, value *T) bool {
	_, err := asn1.Unmarshal(der, value)
	return err == nil
}
