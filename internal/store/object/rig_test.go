package object

import (
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TestMain keeps the libraries from the credentials of whoever runs the tests, and from any metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "IDENTITY_", "MSI_", "IMDS_", "HTTP_PROXY", "HTTPS_PROXY"} {
			if strings.HasPrefix(strings.ToUpper(name), prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	} {
		_ = os.Setenv(name, value)
	}
	goleak.VerifyTestMain(m)
}

// site returns settings whose site files hold these names and values.
func site(pairs ...string) Settings {
	values := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	return Settings{Site: func() (Site, error) { return Site{Values: values}, nil }, Timeout: time.Minute}
}

func open(t *testing.T, root string, settings Settings) *Bucket {
	t.Helper()
	b, err := Open(root, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.CloseIdle)
	return b
}

const keyID, secretKey = "AKIDEXAMPLE", "very/secret+key"

func s3Site(f *fake, more ...string) Settings {
	return site(append([]string{"fs.s3a.endpoint", f.URL, "fs.s3a.access.key", keyID, "fs.s3a.secret.key", secretKey}, more...)...)
}

// onEachCloud runs a test for each protocol. base is what the fake's paths have before an object's.
func onEachCloud(t *testing.T, test func(t *testing.T, b *Bucket, f *fake, base string)) {
	t.Run("s3", func(t *testing.T) {
		f := newFake(t, httptest.NewServer)
		test(t, open(t, "s3a://lake", s3Site(f)), f, "/lake")
	})
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// writing writes in pieces that fit neither blocks nor parts.
func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		for piece := range slices.Chunk(data, 100_003) {
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	}
}
