package tlsconf

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"iter"
	"strings"
)

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

func pemBlocks(data []byte) iter.Seq[*pem.Block] {
	return func(yield func(*pem.Block) bool) {
		for block, rest := pem.Decode(data); block != nil && yield(block); {
			block, rest = pem.Decode(rest)
		}
	}
}

func (s Store) decodePEM(data []byte, withKey bool) (c contents, err error) {
	for block := range pemBlocks(data) {
		if block.Type == "CERTIFICATE" {
			c.chain = append(c.chain, block.Bytes)
		}
	}
	c.trusted = c.chain
	if !withKey {
		return c, nil
	}
	if s.KeyPath != "" {
		data, err = readText(s.KeyPath)
		if err != nil {
			return c, err
		}
	}
	for block := range pemBlocks(data) {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		c.key, err = decryptKey(block, cmp.Or(s.KeyPassword, s.Password))
		if err != nil {
			err = fmt.Errorf("the key in %s is encrypted, and %w", cmp.Or(s.KeyPath, "it"), err)
		}
		break
	}
	return c, err
}

// decryptKey returns the key in a block, encrypted or not.
func decryptKey(block *pem.Block, password string) (key []byte, err error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		var info struct {
			Scheme     pkix.AlgorithmIdentifier
			Ciphertext []byte
		}
		readable := unmarshal(block.Bytes, &info)
		if !readable {
			return nil, errors.New("it is damaged")
		}
		key, err = decrypt(info.Scheme, info.Ciphertext, password)
	case block.Headers["DEK-Info"] != "":
		key, err = x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // The weak format is the user's choice.
	default:
		return block.Bytes, nil
	}
	// A wrong password can give good padding by chance.
	if errors.Is(err, x509.IncorrectPasswordError) || err == nil && !isSequence(key) {
		return nil, errPassword
	}
	return key, err
}

func isSequence(der []byte) bool {
	rest, err := asn1.Unmarshal(der, new([]asn1.RawValue))
	return err == nil && len(rest) == 0
}
