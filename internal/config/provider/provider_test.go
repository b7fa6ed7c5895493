package provider

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/internal/config"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }

// watch starts watching, and returns a function that checks the next change. Its first change
// is the present state, which shows that the watches are in place.
func watch(t *testing.T, layer Provider, interval time.Duration) (want func(string), logs *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	ctx, cancel := context.WithCancel(t.Context())
	changes := make(chan Snapshot)
	var watching sync.WaitGroup
	watching.Go(func() { Layers{layer}.Watch(ctx, Snapshot{}, interval, zap.New(core), changes) })
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	return func(want string) {
		t.Helper()
		select {
		case s := <-changes:
			if s.Err == nil && string(s.Documents[0].Text) != want || s.Err != nil && !strings.HasSuffix(s.Err.Error(), want) {
				t.Fatalf("got %s, %v; want %s", s.Documents, s.Err, want)
			}
		case <-time.After(expect.Patience):
			t.Fatalf("did not see %s", want)
		}
	}, logs
}

func TestEveryWayToSaveAFileIsNoticed(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "flume.conf")
	expect.NoError(t, write(path, "first"))
	want, _ := watch(t, File(path), time.Hour)
	want("first")
	expect.NoError(t, write(path, "in place"))
	want("in place")
	expect.NoError(t, write(path+".new", "renamed over"), os.Rename(path+".new", path))
	want("renamed over")
	expect.NoError(t, os.Remove(path))
	want("no such file or directory")
	expect.NoError(t, write(path, "made anew"))
	want("made anew")
}

func TestKubernetesSymlinkSwapIsNoticed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	publish := func(version string) {
		expect.NoError(t, os.Mkdir(filepath.Join(dir, version), 0o700), write(filepath.Join(dir, version, "flume.conf"), version),
			os.Symlink(version, filepath.Join(dir, "..tmp")), os.Rename(filepath.Join(dir, "..tmp"), filepath.Join(dir, "..data")))
	}
	publish("v1")
	expect.NoError(t, os.Symlink("..data/flume.conf", filepath.Join(dir, "flume.conf")))
	want, _ := watch(t, File(filepath.Join(dir, "flume.conf")), time.Hour)
	want("v1")
	for _, version := range []string{"v2", "v3"} {
		publish(version)
		want(version)
	}
}

func TestAHalfWrittenFileIsNotLoadedEvenByAPoll(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "flume.conf")
	expect.NoError(t, write(path, "old"))
	want, logs := watch(t, File(path), 10*time.Millisecond)
	want("old")
	f, err := os.Create(path)
	expect.NoError(t, err)
	fmt.Fprint(f, "half")
	expect.Eventually(t, "a poll to pass it over", func() bool { return logs.FilterMessageSnippet("still open").Len() > 0 })
	fmt.Fprint(f, " and half")
	expect.NoError(t, f.Close())
	want("half and half")
}

func TestHTTPIsPolledWithItsPassword(t *testing.T) {
	t.Parallel()
	var text atomic.Value
	text.Store("v1")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "u:p" || text.Load() == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, text.Load())
	}))
	t.Cleanup(server.Close)
	layer, err := FromURI(server.URL+"/a1.properties?token=hidden", Access{User: "u", Password: "p"})
	expect.NoError(t, err)
	want, _ := watch(t, layer, 10*time.Millisecond)
	want("v1")
	text.Store("")
	want(server.URL + "/a1.properties answers 401 Unauthorized")
	text.Store("v2")
	want("v2")
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := (Layers{File("/dev/zero")}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "over 16 MiB") {
		t.Fatal(err)
	}
}

func TestABackupKeepsEveryLayer(t *testing.T) {
	backup := Backup{Folder: filepath.Join(t.TempDir(), "new"), Agent: "a1"}
	documents := []config.Document{{Text: []byte("base")}, {Text: []byte("override")}}
	expect.NoError(t, backup.Save(documents))
	if got := backup.Of(make(Layers, 2)).Snapshot(t.Context()); !got.Same(Snapshot{Documents: documents}) {
		t.Fatal(got)
	}
}
