package object

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf/tlstest"
)

// TestMain keeps the libraries from the credentials of whoever runs the tests, from any metadata service, and from any host by name.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "IDENTITY_", "MSI_", "IMDS_", "MSAL_", "FLUME_SSL_", "HTTP_PROXY", "HTTPS_PROXY"} {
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
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("tests look up no names")
	}}
	goleak.VerifyTestMain(m)
}

// site returns settings whose site files hold these names and values.
func site(pairs ...string) Settings {
	values := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	return Settings{Site: func() (map[string]string, error) { return values, nil }, Timeout: time.Minute}
}

// testPart is smaller than a real part, to keep the tests quick.
const testPart = 1 << 20

func open(t *testing.T, root string, settings Settings) *Bucket {
	t.Helper()
	b, err := Open(root, settings)
	if err != nil {
		t.Fatal(err)
	}
	b.memory = newBudget(testPart)
	t.Cleanup(b.CloseIdle)
	return b
}

const keyID, secretKey = "AKIDEXAMPLE", "very/secret+key"

func s3Site(f *fake, more ...string) Settings {
	return site(append([]string{"fs.s3a.endpoint", f.URL, "fs.s3a.access.key", keyID, "fs.s3a.secret.key", secretKey}, more...)...)
}

const azureRoot, accountKey = "abfs://lake@acct.dfs.core.windows.net", "dGhlIGFjY291bnQncyBrZXk="

func azureSite(f *fake, more ...string) Settings {
	return site(append([]string{"fs.azure.abfs.endpoint", f.URL}, more...)...)
}

// onEachCloud runs a test for each protocol. base is what the fake's paths have before an object's.
func onEachCloud(t *testing.T, test func(t *testing.T, b *Bucket, f *fake, base string)) {
	t.Run("s3", func(t *testing.T) {
		f := newFake(t, httptest.NewServer)
		test(t, open(t, "s3a://lake", s3Site(f)), f, "/lake")
	})
	t.Run("azure", func(t *testing.T) {
		f := newFake(t, httptest.NewServer)
		test(t, open(t, azureRoot, azureSite(f, "fs.azure.account.key", accountKey)), f, "/acct/lake")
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

func putSmall(t *testing.T, b *Bucket, path string) error {
	return b.Put(t.Context(), path, int64(len("small")), writing([]byte("small")))
}

func drain(r *http.Request) bool {
	_, _ = io.Copy(io.Discard, r.Body)
	return true
}

// hang returns once the client has given up.
func hang(r *http.Request) bool {
	drain(r)
	<-r.Context().Done()
	return true
}

// newSecureFake returns a fake that speaks TLS, and the file of the authority that vouches for it.
func newSecureFake(t *testing.T) (f *fake, authorityFile string) {
	authority := tlstest.NewAuthority(t)
	return newFake(t, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue("127.0.0.1").TLS()}}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		return server
	}), tlstest.File(t, authority.CertificatePEM())
}

func trusting(authorityFile string, settings Settings) Settings {
	settings.System = flume.System{"javax.net.ssl.trustStore": authorityFile}
	return settings
}
