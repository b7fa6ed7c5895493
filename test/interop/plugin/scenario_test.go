//go:build interop

package plugin

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// spooled is the input of the spooldir source.
var spooled = map[string]string{"a": "one\nrecord|café 🌊|third|\n", "b": "last|"}

// requests is the input of the HTTP source.
var requests = []struct {
	target, body string
	status       int
}{
	{"/in?app=a%20b", "señal\nsecond\n", http.StatusOK},
	{"/in?other=1", "refused\n", http.StatusBadRequest},
	{"/in?app=c", "undone\nfail\n", http.StatusInternalServerError},
	{"/?app=d", "third\n", http.StatusOK},
}

// outputs is what each sink must have written in the end.
var outputs = map[string]string{
	"even": "{n=2, site=zoo} BEE\n{n=4, site=zoo} DOG\n{n=8, site=zoo} GNU\n",
	"odd": "begin odd\n{n=1, site=zoo} ANT\n{n=3, site=zoo} CAT\n{n=5, site=zoo} EEL\n{n=7, site=zoo} vixen\n" +
		"{n=9, site=zoo} HEN\nend after 5\n",
	"copy": "begin copy\n{n=1, site=zoo} ANT\n{n=2, site=zoo} BEE\n{n=3, site=zoo} CAT\n{n=4, site=zoo} DOG\n" +
		"{n=5, site=zoo} EEL\nend after 5\n" +
		"begin copy\n{n=7, site=zoo} vixen\n{n=8, site=zoo} GNU\n{n=9, site=zoo} HEN\nend after 3\n",
	"narrow": numbered("{from=thread} event %d\n", 30),
	"records": "{basename=a, offset=0} one record\n{basename=a, offset=11} café 🌊\n{basename=a, offset=22} third\n" +
		"{basename=b, offset=0} last\n",
	"posts": "{app=a b, sender=test} señal\n{app=a b, sender=test} second\n{app=d, sender=test} third\n",
}

// counters is what /metrics must show of the counters that the plugins keep themselves.
var counters = map[string]map[string]string{
	"SOURCE.list": {
		"EventReceivedCount": "8", "EventAcceptedCount": "8", "OpenConnectionCount": "7",
		"AppendBatchReceivedCount": "3", "AppendBatchAcceptedCount": "3",
	},
	"SOURCE.thread":    {"EventReceivedCount": "30", "EventAcceptedCount": "30"},
	"INTERCEPTOR.tidy": {"RepeatCount": "3"},
	"SINK.even":        {"EventDrainSuccessCount": "3", "ConnectionCreatedCount": "1", "ConnectionFailedCount": "0"},
	"SINK.narrow":      {"EventDrainSuccessCount": "30", "ConnectionCreatedCount": "1", "ConnectionFailedCount": "1"},
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// launcher returns the command of an agent that can find the plugins.
type launcher func(t testing.TB, home string, args ...string) *exec.Cmd

// scenario is one run of testdata/plugins.conf.
type scenario struct {
	*testing.T
	agent        *rig.Process
	home         string
	web, monitor int
}

// play runs the scenario, checks its outputs and counters, and returns the calls that each plugin got.
func play(t *testing.T, launch launcher) (calls map[string]string) {
	s := &scenario{T: t, home: t.TempDir(), web: rig.FreePort(t), monitor: rig.FreePort(t)}
	s.prepare()
	args := []string{"agent", "-n", "a1", "-f", rig.ConfPath(s.home), "--no-reload-conf", "-Dplugins.trace=" + s.path("trace")}
	s.agent = rig.Spawn(t, launch(t, s.home, append(args, rig.Monitoring(s.monitor)...)...))
	s.post()
	s.await(s.missingEvents)
	s.agent.AwaitPort(s.monitor)
	s.await(s.wrongCounters)
	s.agent.AwaitLog("tidy says hello on standard output")
	s.agent.Stop()

	for sink, want := range outputs {
		if got := rig.Written(s.path("out", sink)); got != want {
			t.Errorf("the sink %s wrote:\n%swant:\n%s", sink, got, want)
		}
	}
	calls = map[string]string{}
	for _, path := range rig.Files(s.path("trace")) {
		calls[filepath.Base(path)] = rig.Written(path)
	}
	return calls
}

func (s *scenario) path(names ...string) string {
	return filepath.Join(s.home, filepath.Join(names...))
}

func (s *scenario) prepare() {
	for sink := range outputs {
		rig.Must(s, os.MkdirAll(s.path("out", sink), 0o700))
	}
	rig.Must(s, os.Mkdir(s.path("trace"), 0o700))
	rig.Must(s, os.Mkdir(s.path("spool"), 0o700))
	for _, name := range slices.Sorted(maps.Keys(spooled)) {
		rig.Append(s, s.path("spool", name), spooled[name])
	}
	conf, err := os.ReadFile("testdata/plugins.conf")
	rig.Must(s, err)
	rig.Append(s, rig.ConfPath(s.home),
		fmt.Sprintf("%sa1.sources.web.port = %d\na1.sinks.copy.hdfs.path = file://%s\n", conf, s.web, s.path("out", "copy")))
}

func (s *scenario) post() {
	s.agent.AwaitPort(s.web)
	for _, r := range requests {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, "http://"+rig.Address(s.web)+r.target, strings.NewReader(r.body))
		rig.Must(s, err)
		request.Close = true
		request.Header.Set("Content-Type", "text/plain; charset=UTF-8")
		request.Header.Set("X-Sender", "test")
		response, err := http.DefaultClient.Do(request)
		rig.Must(s, err)
		rig.Must(s, response.Body.Close())
		if response.StatusCode != r.status {
			s.Errorf("%s got the status %d, want %d", r.target, response.StatusCode, r.status)
		}
	}
}

// await waits until there is no complaint, and otherwise fails with the last one.
func (s *scenario) await(complaint func() string) {
	s.Helper()
	deadline := time.Now().Add(rig.Patience)
	for last := complaint(); last != ""; last = complaint() {
		if !s.agent.Alive() || time.Now().After(deadline) {
			s.Fatal(last)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *scenario) missingEvents() string {
	for sink, want := range outputs {
		// Each event's line begins with its headers.
		if got := rig.Written(s.path("out", sink)); strings.Count(got, "{") < strings.Count(want, "{") {
			return fmt.Sprintf("the sink %s wrote only:\n%s", sink, got)
		}
	}
	for name := range spooled {
		if _, err := os.Stat(s.path("spool", name+".COMPLETED")); err != nil {
			return err.Error()
		}
	}
	return ""
}

func (s *scenario) wrongCounters() string {
	_, text := rig.Get(s, s.monitor, "/metrics")
	var shown map[string]map[string]string
	rig.Must(s, json.Unmarshal([]byte(text), &shown))
	for group, values := range counters {
		for name, want := range values {
			if got := shown[group][name]; got != want {
				return fmt.Sprintf("%s of %s is %q, want %s, in:\n%s", name, group, got, want, text)
			}
		}
	}
	return ""
}
