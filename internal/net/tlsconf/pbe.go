package tlsconf

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"math/big"
	"slices"
	"unicode/utf16"
)

// The password-based encryption schemes that OpenSSL has had as its default, or that Kafka's users are told to use.
const (
	pbeWithMD5AndDES        = "1.2.840.113549.1.5.3"
	pbeWithSHA1AndTripleDES = "1.2.840.113549.1.12.1.3"
	pbes2                   = "1.2.840.113549.1.5.13"
	pbkdf2Function          = "1.2.840.113549.1.5.12"
)

// maxIterations is the JDK's limit for a PKCS12 store.
const maxIterations = 5_000_000

var (
	pbkdf2Hashes = map[string]func() hash.Hash{
		"": sha1.New, "1.2.840.113549.2.7": sha1.New, "1.2.840.113549.2.8": sha256.New224,
		"1.2.840.113549.2.9": sha256.New, "1.2.840.113549.2.10": sha512.New384, "1.2.840.113549.2.11": sha512.New,
	}
	pbes2Ciphers = map[string]struct {
		keySize int
		new     func(key []byte) (cipher.Block, error)
	}{
		"2.16.840.1.101.3.4.1.2": {16, aes.NewCipher}, "2.16.840.1.101.3.4.1.22": {24, aes.NewCipher},
		"2.16.840.1.101.3.4.1.42": {32, aes.NewCipher}, "1.2.840.113549.3.7": {24, des.NewTripleDESCipher},
	}

	errScheme = errors.New("its encryption is not supported; use PBES2 with PBKDF2 and AES-CBC, as OpenSSL 3 does by default")
)

// derivation is the parameters by which a password becomes a key. Only PBKDF2 has the last two.
type derivation struct {
	Salt       []byte
	Iterations int
	KeyLength  int                      `asn1:"optional"`
	PRF        pkix.AlgorithmIdentifier `asn1:"optional"`
}

// decrypt undoes the encryption of RFC 8018 and RFC 7292, which go-pkcs12 offers only for whole stores.
func decrypt(scheme pkix.AlgorithmIdentifier, ciphertext []byte, password string) ([]byte, error) {
	block, iv, err := cipherOf(scheme, password)
	if err != nil {
		return nil, err
	}
	size := block.BlockSize()
	if len(iv) != size || len(ciphertext) == 0 || len(ciphertext)%size != 0 {
		return nil, errors.New("its encrypted part is damaged")
	}
	plaintext := make([]byte, len(ciphertext))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(plaintext, ciphertext)
	padding := plaintext[len(plaintext)-1]
	plaintext, padded := bytes.CutSuffix(plaintext, bytes.Repeat([]byte{padding}, int(padding)))
	if padding == 0 || !padded {
		return nil, errPassword
	}
	return plaintext, nil
}

func cipherOf(scheme pkix.AlgorithmIdentifier, password string) (block cipher.Block, iv []byte, err error) {
	if scheme.Algorithm.String() == pbes2 {
		return pbes2Cipher(scheme, password)
	}
	d, err := derivationOf(scheme)
	if err != nil {
		return nil, nil, err
	}
	switch scheme.Algorithm.String() {
	case pbeWithMD5AndDES:
		derived := d.iterate(md5.New(), append([]byte(password), d.Salt...))
		block, err = des.NewCipher(derived[:8])
		return block, derived[8:], err
	case pbeWithSHA1AndTripleDES:
		const forKey, forIV = 1, 2
		block, err = des.NewTripleDESCipher(d.pkcs12(password, forKey, 24))
		return block, d.pkcs12(password, forIV, des.BlockSize), err
	}
	return nil, nil, errScheme
}

func pbes2Cipher(scheme pkix.AlgorithmIdentifier, password string) (block cipher.Block, iv []byte, err error) {
	var parts struct{ KDF, Cipher pkix.AlgorithmIdentifier }
	readable := unmarshal(scheme.Parameters.FullBytes, &parts)
	if !readable || parts.KDF.Algorithm.String() != pbkdf2Function {
		return nil, nil, errScheme
	}
	d, err := derivationOf(parts.KDF)
	if err != nil {
		return nil, nil, err
	}
	newHash, kind := pbkdf2Hashes[d.PRF.Algorithm.String()], pbes2Ciphers[parts.Cipher.Algorithm.String()]
	if newHash == nil || kind.new == nil {
		return nil, nil, errScheme
	}
	key, err := pbkdf2.Key(newHash, password, d.Salt, d.Iterations, kind.keySize)
	if err != nil {
		return nil, nil, err
	}
	block, err = kind.new(key)
	return block, parts.Cipher.Parameters.Bytes, err
}

func derivationOf(algorithm pkix.AlgorithmIdentifier) (d derivation, err error) {
	readable := unmarshal(algorithm.Parameters.FullBytes, &d)
	switch {
	case !readable:
		return d, errScheme
	case d.Iterations < 1 || d.Iterations > maxIterations:
		return d, fmt.Errorf("its encryption has %d iterations, and not 1 to %d", d.Iterations, maxIterations)
	}
	return d, nil
}

func (d derivation) iterate(h hash.Hash, data []byte) []byte {
	for range d.Iterations {
		h.Reset()
		h.Write(data)
		data = h.Sum(nil)
	}
	return data
}

// pkcs12 is the derivation of RFC 7292, appendix B, with SHA-1.
func (d derivation) pkcs12(password string, purpose byte, size int) (derived []byte) {
	const blockSize = sha1.BlockSize
	fillBlocks := func(data []byte) []byte {
		return bytes.Repeat(data, blockSize)[:(len(data)+blockSize-1)/blockSize*blockSize]
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fillBlocks(d.Salt), fillBlocks(wide))
	for len(derived) < size {
		sum := d.iterate(sha1.New(), slices.Concat(fillBlocks([]byte{purpose}), input))
		derived = append(derived, sum...)
		step := new(big.Int).SetBytes(fillBlocks(sum))
		step.Add(step, big.NewInt(1))
		for block := range slices.Chunk(input, blockSize) {
			n := new(big.Int).SetBytes(block)
			n.Add(n, step).SetBit(n, 8*blockSize, 0).FillBytes(block)
		}
	}
	return derived[:size]
}

// unmarshal reports whether der begins with such a value.
func unmarshal[T any](der []byte, value *T) bool {
	_, err := asn1.Unmarshal(der, value)
	return err == nil
}
