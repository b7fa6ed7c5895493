package dfs

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	"flume-agent/internal/testing/expect"
)

func TestObjectStoreAsTheDefaultFileSystem(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/lake/user/etl/a.avsc" {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, "schema")
	}))
	defer server.Close()
	t.Setenv("TEST_SECRET", "secret")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	m := withSite(t, Settings{}, "fs.defaultFS", "s3a://lake", "fs.s3a.endpoint", server.URL, "fs.s3a.access.key", "id", "fs.s3a.secret.key", "${env.TEST_SECRET}")
	for _, location := range []string{"a.avsc", "/user/etl/a.avsc", "s3a:///user/etl/a.avsc", "s3://lake/user/etl/a.avsc"} {
		object, err := m.Open(location)
		expect.NoError(t, err)
		if text, err := io.ReadAll(object); string(text) != "schema" || err != nil {
			t.Errorf("%s: got %q, %v", location, text, err)
		}
		expect.NoError(t, object.Close())
	}
	if _, err := m.Open("b.avsc"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if _, err := m.Open("abfss://lake@" + server.Listener.Addr().String() + "/a.avsc"); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("a host that an event could have named: got %v", err)
	}
	first, err := m.Store("s3a://lake")
	if second, _ := m.Store("s3a://lake"); err != nil || first != second {
		t.Errorf("got two stores, or %v", err)
	}
}
