package dfs

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/tidwall/gjson"
)

// kmsClient returns the HTTP client of a library client that has been taken over, and the URL of a server.
func kmsClient(t *testing.T, timeout time.Duration, handler http.HandlerFunc) (*http.Client, *kmsTransport, string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	var library hdfs.Client
	own, err := privateField[*http.Client](&library, "http")
	if err != nil {
		t.Fatal(err)
	}
	*own = &http.Client{}
	c := &cluster{timeout: timeout}
	c.open()
	t.Cleanup(c.close)
	transport, err := c.takeOverKMS(&library)
	if err != nil {
		t.Fatal(err)
	}
	return *own, transport, server.URL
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
		client, transport, url := kmsClient(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"material": %q}`, base64.RawURLEncoding.EncodeToString(want))
		})
		reply, err := post(t, client, url, "")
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
		client, _, url := kmsClient(t, timeout, handler)
		if _, err := post(t, client, url, "Negotiate x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMissingPrivateFieldIsAnError(t *testing.T) {
	for _, path := range [][]string{{"absent"}, {"absent", "key"}, {"name", "key"}, {"name"}} {
		if _, err := privateField[[]byte](new(hdfs.FileReader), path...); err == nil {
			t.Errorf("%v was found", path)
		}
	}
}
