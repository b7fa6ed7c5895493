//go:build interop

// Package adoption swaps a real Flume that has a backlog for this agent.
package adoption

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// Small logs in two folders have Flume roll, and delete what it has delivered.
const channel = `type = file
	checkpointDir = checkpoint
	dataDirs = data1,data2
	maxFileSize = 200000
	minimumRequiredSpace = 0
	checkpointInterval = 1000
`

const batch = 100

func body(n int) string { return fmt.Sprintf("event %06d %s", n, strings.Repeat("x", n%400*5)) }

// post sends a batch to Flume, and reports whether it was acknowledged.
func post(port, first int) bool {
	type event struct {
		Headers map[string]string `json:"headers"`
		Body    string            `json:"body"`
	}
	events := make([]event, batch)
	for i := range events {
		events[i] = event{map[string]string{"città": fmt.Sprint("北京 ", first+i)}, body(first + i)}
	}
	text, _ := json.Marshal(events)
	reply, err := http.Post("http://"+rig.Address(port), "application/json; charset=utf-8", bytes.NewReader(text))
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// destination takes events from Flume up to a quota.
type destination struct{ quota, taken, refused atomic.Int64 }

func (d *destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if d.taken.Load() < d.quota.Load() {
		d.taken.Add(1)
		return
	}
	d.refused.Add(1)
	time.Sleep(20 * time.Millisecond) // Flume tries again at once.
	w.WriteHeader(http.StatusServiceUnavailable)
}

// allow returns once Flume has committed the last of quota events, which it shows by offering another.
func (d *destination) allow(java *rig.Process, quota int64) {
	d.quota.Store(quota)
	java.Await("the deliveries", func() bool { return d.taken.Load() == quota })
	refused := d.refused.Load()
	java.Await("the next offer", func() bool { return d.refused.Load() > refused })
}

func TestBacklogIsDeliveredOnceAndInOrder(t *testing.T) {
	for name, end := range map[string]func(*rig.Process){"CleanStop": func(p *rig.Process) { p.Stop() }, "Kill": (*rig.Process).Kill} {
		t.Run(name, func(t *testing.T) {
			const delivered, backlog = 850, 6000
			home, port := t.TempDir(), rig.FreePort(t)
			var to destination
			to.quota.Store(delivered - 50)
			server := httptest.NewServer(&to)
			defer server.Close()
			java := flume.Start(t, home, rig.Flow(rig.Listen("http", port), channel, "type = http\ndefaultBackoff = false\nrollback.200 = false\nendpoint = "+server.URL))
			java.AwaitPort(port)
			acknowledged := 0
			postUpTo := func(end int) {
				for ; acknowledged < end; acknowledged += batch {
					java.Await("a put", func() bool { return post(port, acknowledged) })
				}
			}
			postUpTo(2 * delivered)
			to.allow(java, delivered-50)
			java.AwaitLog("Removing old file")
			postUpTo(delivered + backlog)

			conf := rig.Flow(rig.Listen("avro", rig.FreePort(t)), channel, rig.FileRoll("out")+"sink.serializer = header_and_text")
			ours := filepath.Join(home, "ours.conf")
			rig.Must(t, os.WriteFile(ours, []byte(conf), 0o600))
			if output, code := rig.Run(t, home, "agent", "-f", ours); code == 0 || !strings.Contains(output, "stop Flume first") {
				t.Fatalf("beside a running Flume, the exit code is %d:\n%s", code, output)
			}

			// Flume ends amid puts, and with takes that no checkpoint has seen.
			to.allow(java, delivered)
			posted := make(chan int)
			go func(n int) {
				for post(port, n) {
					n += batch
				}
				posted <- n
			}(acknowledged)
			time.Sleep(100 * time.Millisecond)
			end(java)
			acknowledged = <-posted

			killMidAdoption(t, home, ours)
			agent := rig.Start(t, home, conf)
			agent.Await("the backlog", func() bool { return strings.Contains(rig.Written(home+"/out"), body(acknowledged-1)+"\n") })
			agent.Stop()
			n := delivered
			for line := range strings.Lines(rig.Written(home + "/out")) {
				if want := fmt.Sprintf("{città=北京 %d} %s\n", n, body(n)); line != want {
					t.Fatalf("got %q, want %q", line, want)
				}
				n++
			}
			if n != acknowledged && n != acknowledged+batch {
				t.Fatalf("the output ends at %d, and %d events were acknowledged", n, acknowledged)
			}
		})
	}
}

// killMidAdoption kills the agent when it has copied some of the backlog. Its sink is down, so nothing leaves if the kill is late.
func killMidAdoption(t *testing.T, home, path string) {
	rig.Must(t, os.WriteFile(path, []byte(rig.Flow(rig.Listen("avro", rig.FreePort(t)), channel, rig.To("avro", rig.FreePort(t)))), 0o600))
	agent := rig.Spawn(t, rig.Command(t, home, "agent", "-f", path))
	agent.Await("a segment", func() bool {
		segments, _ := filepath.Glob(home + "/data?/*.wal")
		return len(segments) > 0
	})
	agent.Kill()
	t.Logf("killed before the adoption was over: %t", !strings.Contains(agent.Log(), "adopted"))
}
