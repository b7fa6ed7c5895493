//go:build interop

// Package example_test uses examples/custom as the author of another module would.
package example_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"flume-agent/test/rig"
)

// module is a copy of the example outside the checkout.
type module string

func (m module) path(name string) string { return filepath.Join(string(m), name) }

func (m module) goTool(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = string(m), append(os.Environ(), "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func (m module) start(t *testing.T, args ...string) *rig.Process {
	t.Helper()
	cmd := exec.Command(m.path("custom"), args...)
	cmd.Dir, cmd.Env = string(m), append(os.Environ(), "HOME="+string(m), "RUNTIME_DIRECTORY=")
	return rig.Spawn(t, cmd)
}

// configure writes the example's config as test.conf, with pairs of old and new text replaced.
func (m module) configure(t *testing.T, pairs ...string) {
	t.Helper()
	text, err := os.ReadFile(m.path("flume.conf"))
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(m.path("test.conf"), []byte(strings.NewReplacer(pairs...).Replace(string(text))), 0o600))
}

func expectRun(t *testing.T, p *rig.Process, code int, phrases ...string) {
	t.Helper()
	if got := p.Wait(); got != code {
		t.Errorf("the exit code is %d, want %d", got, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.Log(), phrase) {
			t.Errorf("the output lacks %q", phrase)
		}
	}
}

func TestExample(t *testing.T) {
	m := module(t.TempDir())
	rig.Must(t, os.CopyFS(string(m), os.DirFS(filepath.Join(rig.Root(), "examples", "custom"))))
	m.goTool(t, "mod", "edit", "-replace", "flume-agent="+rig.Root())
	m.goTool(t, "build", "-o", "custom", ".")

	t.Run("its own tests", func(t *testing.T) { m.goTool(t, "test", ".") })
	t.Run("the stock agent lacks its types", func(t *testing.T) {
		expectRun(t, rig.Spawn(t, rig.Command(t, string(m), "check", "-f", "flume.conf")), 1, `unknown type "changefeed"`)
	})
	t.Run("check", func(t *testing.T) {
		expectRun(t, m.start(t, "check", "--strict", "-f", "flume.conf"), 0, m.path("state/position"))
		m.configure(t, "serializer.columns", "serializer.colums", "= pseudonymize", "= pseudonymise", "Sleep = 1000", "Sleep = soon")
		expectRun(t, m.start(t, "check", "-f", "test.conf"), 1,
			"test.conf:10", "a1.sources.feed.maxBackoffSleep", `did you mean "pseudonymize"?`, "a1.sinks.outbox.serializer.columns")
	})
	t.Run("components", func(t *testing.T) {
		expectRun(t, m.start(t, "components"), 0, "changefeed", "pseudonymize", "outbox", "csv", "TAILDIR")
		expectRun(t, m.start(t, "components", "outbox"), 0, "batchSize", "1000", "The most events in one file.")
	})
	t.Run("agent", m.testAgent)
}

type change struct {
	ID   int    `json:"id"`
	User string `json:"user"`
	Text string `json:"text"`
}

type feed struct {
	mu      sync.Mutex
	changes []change
}

func (f *feed) add(user, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes = append(f.changes, change{len(f.changes) + 1, user, text})
}

func (f *feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	after, _ := strconv.Atoi(path.Base(r.URL.Path))
	_ = json.NewEncoder(w).Encode(f.changes[after:])
}

func (m module) testAgent(t *testing.T) {
	var changes feed
	server := httptest.NewServer(&changes)
	defer server.Close()
	port := rig.FreePort(t)
	m.configure(t, "http://127.0.0.1:8080", server.URL)
	start := func() *rig.Process {
		p := m.start(t, append([]string{"agent", "-f", "test.conf", "--no-reload-conf"}, rig.Monitoring(port)...)...)
		p.AwaitLog("agent started")
		return p
	}
	agent := start()
	awaitText := func(folder, text string) {
		agent.Await(text+" in "+folder, func() bool { return strings.Contains(rig.Written(m.path(folder)), text) })
	}
	awaitMetric := func(name string, want float64) {
		agent.Await(name, func() bool { return rig.Metric(t, port, name) == want })
	}

	changes.add("ada", "first")
	changes.add("", "anonymous")
	awaitText("outbox", "first")
	awaitText("rejected", "anonymous")
	if got := rig.Written(m.path("rejected")); !strings.Contains(got, "flume.deadLetter.reason=the header user is missing or empty") {
		t.Errorf("the dead letter is %q", got)
	}
	awaitMetric(`flume_source_event_accepted_total{component="feed",type="changefeed"}`, 2)
	awaitMetric(`flume_sink_file_total{component="outbox",type="outbox"}`, 1)

	// This replaces the source, its interceptor and the sink.
	m.configure(t, "http://127.0.0.1:8080", server.URL, "Sleep = 1000", "Sleep = 10", "change-me", "changed", "columns = user", "columns = user user")
	agent.Signal(syscall.SIGHUP)
	agent.AwaitLog("configuration reloaded")
	changes.add("ada", "second")
	awaitText("outbox", "second")
	awaitMetric(`flume_sink_file_total{component="outbox",type="outbox"}`, 2)
	awaitMetric(`flume_sink_event_drain_success_total{component="outbox",type="outbox"}`, 2)
	agent.Signal(syscall.SIGTERM)
	expectRun(t, agent, 0)

	agent = start()
	changes.add("ada", "third")
	awaitText("outbox", "third")
	agent.Signal(syscall.SIGTERM)
	expectRun(t, agent, 0)

	got := rig.Written(m.path("outbox"))
	names := regexp.MustCompile(`^(\w{16}),first\n(\w{16}),\w{16},second\n(\w{16}),\w{16},third\n$`).FindStringSubmatch(got)
	if names == nil || names[1] == names[2] || names[2] != names[3] {
		t.Errorf("want each change once, and a new pseudonym after the reload; the outbox holds:\n%s", got)
	}
}
