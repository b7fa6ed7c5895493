package dfs

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/tidwall/gjson"

	"flume-agent/flume"
)

// kmsClient returns the HTTP client of one of the library's clients, and its transport.
func kmsClient(t *testing.T, settings Settings, site site) (*http.Client, *kmsTransport) {
	var library hdfs.Client
	own, err := privateField[*http.Client](&library, "http")
	if err != nil {
		t.Fatal(err)
	}
	*own, settings.User = &http.Client{}, "etl"
	c, err := newCluster("127.0.0.1:1", site, settings)
	if err == nil {
		t.Cleanup(c.close)
		err = c.kms.serve(&library)
	}
	if err != nil {
		t.Fatal(err)
	}
	return *own, c.kms
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func giveKey(key []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"material": %q}`, base64.RawURLEncoding.EncodeToString(key))
	}
}

func post(t *testing.T, client *http.Client, url, authorization string) ([]byte, error) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
	request.Header.Set("Authorization", authorization)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func TestFileGetsTheKeyThatTheServerGave(t *testing.T) {
	for _, length := range []int{16, 24, 32} {
		want := bytes.Repeat([]byte{0xfb}, length)
		client, transport := kmsClient(t, Settings{}, site{})
		reply, err := post(t, client, serve(t, giveKey(want)), "")
		shown, _ := base64.RawURLEncoding.DecodeString(gjson.GetBytes(reply, "material").Str)
		if err != nil || len(shown) != 16 {
			t.Fatalf("the library was shown %x, %v", shown, err)
		}

		var file hdfs.FileWriter
		enc := reflect.ValueOf(&file).Elem().FieldByName("enc")
		reflect.NewAt(enc.Type(), enc.Addr().UnsafePointer()).Elem().Set(reflect.New(enc.Type().Elem()))
		key, _ := privateField[[]byte](&file, "enc", "key")
		*key = shown
		if err := restoreKey(transport, &file); err != nil || !bytes.Equal(*key, want) || len(transport.longKeys) > 0 {
			t.Errorf("the file has the key %x, %v", *key, err)
		}
	}
}

func TestKMSFailuresAreNamed(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"i/o timeout":                 func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"refuses the Kerberos ticket": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"not that of a key":           func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"holds no AES key":            func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"material": "AAAA"}`) },
	} {
		var timeout time.Duration
		if want == "i/o timeout" {
			timeout = 20 * time.Millisecond
		}
		client, _ := kmsClient(t, Settings{Timeout: timeout}, site{})
		if _, err := post(t, client, serve(t, handler), "Negotiate x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestKMSIsCheckedAgainstHadoopsTruststore(t *testing.T) {
	server := httptest.NewUnstartedServer(giveKey(make([]byte, 16)))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	store := filepath.Join(t.TempDir(), "ca.pem")
	site, _ := siteOf(t, "core-site.xml", configuration(), "ssl-client.xml", configuration(property("ssl.client.truststore.location", store)))
	client, _ := kmsClient(t, Settings{}, site)
	if _, err := post(t, client, server.URL, ""); answered(err) || !strings.Contains(err.Error(), "truststore is not used: open "+store) {
		t.Errorf("without the store: got %v", err)
	}
	if err := os.WriteFile(store, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := post(t, client, server.URL, ""); err != nil {
		t.Error(err)
	}
}

func TestKMSIsReachedThroughJavasProxy(t *testing.T) {
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(serve(t, giveKey(make([]byte, 16))), "http://"))
	client, _ := kmsClient(t, Settings{System: flume.System{"http.proxyHost": host, "http.proxyPort": port, "http.nonProxyHosts": ""}}, site{})
	if reply, err := post(t, client, serve(t, http.NotFound), ""); !bytes.Contains(reply, []byte("material")) {
		t.Errorf("got %s, %v", reply, err)
	}
}

func TestMissingPrivateFieldIsAnError(t *testing.T) {
	for _, path := range [][]string{{"absent"}, {"absent", "key"}, {"name", "key"}, {"name"}} {
		if _, err := privateField[[]byte](new(hdfs.FileReader), path...); err == nil {
			t.Errorf("%v was found", path)
		}
	}
}
