package tlsconf

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/internal/testing/expect"
)

// The keys are from `openssl pkcs8 -topk8` with the scheme in their names, and the traditional one from `openssl ec -aes128`.
const keyPassword = "sécret key"

func encryptedKeys(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/keys/*.pem")
	expect.NoError(t, err)
	expect.Equal(t, []int{len(paths)}, 6)
	return paths
}

func TestEncryptedKeys(t *testing.T) {
	open := func(path, password, keyPassword string) error {
		_, err := Store{Path: "testdata/encrypted.crt", KeyPath: path, Password: password, KeyPassword: keyPassword}.Identity()
		return err
	}
	for _, path := range encryptedKeys(t) {
		expect.NoError(t, open(path, keyPassword, ""), open(path, "the store's", keyPassword))
		for _, wrong := range []string{"", "secret key"} {
			if err := open(path, wrong, ""); !errors.Is(err, errPassword) {
				t.Errorf("%s with the password %q: %v", path, wrong, err)
			}
		}
	}
	if err := open("testdata/scrypt.pem", keyPassword, ""); !errors.Is(err, errScheme) {
		t.Errorf("scrypt gave %v", err)
	}
}

func FuzzDecryptKey(f *testing.F) {
	for _, path := range encryptedKeys(f) {
		data, err := os.ReadFile(path)
		expect.NoError(f, err)
		block, _ := pem.Decode(data)
		f.Add(block.Bytes)
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		key, err := decryptKey(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}, keyPassword)
		if err == nil && (len(key) == 0 || len(key) >= len(der)) {
			t.Fatalf("%d bytes gave a key of %d", len(der), len(key))
		}
	})
}
