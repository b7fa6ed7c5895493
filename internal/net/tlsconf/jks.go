package tlsconf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
)

const jksMagic = "\xfe\xed\xfe\xed"

var errPassword = errors.New("its password is wrong or not set")

func (s Store) decodeJKS(data []byte, withKey bool) (contents, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	switch err := store.Load(bytes.NewReader(data), []byte(s.Password)); {
	case err == nil:
	case err.Error() != "got invalid digest":
		return contents{}, err
	case s.Password != "":
		return contents{}, errPassword
	default:
		// The entries are loaded. The password only seals them, and Java skips that check without one.
	}
	var c contents
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			c.trusted = append(c.trusted, entry.Certificate.Content)
		}
		chain, err := store.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil || len(chain) == 0 {
			continue
		}
		c.trusted = append(c.trusted, chain[0].Content)
		if !withKey || c.key != nil {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(cmp.Or(s.KeyPassword, s.Password)))
		if err != nil {
			return contents{}, fmt.Errorf("key %q: %w", alias, errPassword)
		}
		c.key = entry.PrivateKey
		for _, certificate := range chain {
			c.chain = append(c.chain, certificate.Content)
		}
	}
	return c, nil
}
