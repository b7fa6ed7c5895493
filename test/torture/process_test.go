//go:build torture

package torture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"flume-agent/test/rig"
)

const drainTimeout = 3 * time.Second

func (r *round) logPath() string { return r.path(fmt.Sprintf("agent-%d.log", r.starts)) }

func (r *round) logged(message string) int {
	return bytes.Count(r.read(r.logPath()), []byte(`"`+message))
}

func (r *round) writeConfig(t topology, more ...string) {
	if t.folder != "" && !slices.Contains(r.folders, t.folder) {
		r.folders = append(r.folders, t.folder)
	}
	r.exact = r.exact && t.folder == r.folders[0]
	rig.Must(r, os.WriteFile(rig.ConfPath(r.home), []byte(r.config(t, more...)), 0o600))
}

func (r *round) start() {
	r.starts++
	r.writeConfig(r.now)
	log, err := os.Create(r.logPath())
	rig.Must(r, err)
	defer log.Close()
	cmd := rig.Command(r, r.home, append(rig.Monitoring(r.monitorPort),
		"agent", "-f", rig.ConfPath(r.home), "--no-reload-conf", "--log-format", "json", "--drain-timeout", drainTimeout.String())...)
	cmd.Stderr = log
	r.agent = rig.Spawn(r, cmd)
	r.await("the start", func() bool { return r.logged("agent started") > 0 })
}

// apply has the agent reload, and reports whether it took the edit.
func (r *round) apply(t topology, more ...string) bool {
	const taken, refused = "configuration reloaded", "reload failed"
	r.changing.Lock()
	defer r.changing.Unlock()
	takenBefore, refusedBefore := r.logged(taken), r.logged(refused)
	r.writeConfig(t, more...)
	r.agent.Signal(syscall.SIGHUP)
	r.await("the end of the reload", func() bool { return r.logged(taken)+r.logged(refused) > takenBefore+refusedBefore })
	return r.logged(taken) > takenBefore
}

// stop sends SIGTERM just after first, and adds up what the agent says that it lost.
func (r *round) stop(first func()) {
	shown := r.metrics()["AGENT.a1"]
	r.changing.Lock()
	defer r.changing.Unlock()
	first()
	if code := r.agent.Stop(); code != 0 {
		r.Fatalf("the stop gave exit code %d", code)
	}

	totals := map[string]amount{}
	for text := range bytes.Lines(r.read(r.logPath())) {
		var line struct {
			Msg, Reason           string
			Source, Sink, Channel string
			EventsLost, BytesLost int
		}
		if err := json.Unmarshal(text, &line); err != nil || strings.Contains(line.Msg, "panic") {
			r.Fatalf("the log has: %s", text)
		}
		if line.Msg == "lost since the start" {
			totals[line.Reason] = amount{line.EventsLost, line.BytesLost}
			r.counted.byReason[line.Reason] = r.counted.byReason[line.Reason].plus(totals[line.Reason])
			r.note("  counted as %s: %+v", line.Reason, totals[line.Reason])
		} else if line.Reason != "" {
			kind, _, _ := strings.Cut(cmp.Or(line.Source, line.Sink, line.Channel), "-") // Each name begins with its kind.
			r.counted.claims[claim{strings.ToUpper(kind), line.Reason}] = true
		}
	}
	for reason, count := range shown.losses() {
		if total := totals[reason]; total.events < count.events || total.bytes < count.bytes {
			r.Errorf("the metrics had %+v as %q, and the log ends with %+v", count, reason, total)
		}
	}
}

// figures is the metrics of one component.
type figures map[string]string

func (f figures) number(name string) int {
	n, _ := strconv.Atoi(f[name]) // A counter that is absent is 0.
	return n
}

func (f figures) losses() map[string]amount {
	byReason := map[string]amount{}
	for name := range f {
		if metric, reason, _ := strings.Cut(name, "."); reason != "" && strings.HasSuffix(metric, "LossCount") {
			byReason[reason] = amount{f.number("EventLossCount." + reason), f.number("ByteLossCount." + reason)}
		}
	}
	return byReason
}

// metrics also notes which components have counted losses.
func (r *round) metrics() (components map[string]figures) {
	_, text := rig.Get(r, r.monitorPort, "/metrics")
	rig.Must(r, json.Unmarshal([]byte(text), &components))
	for name, f := range components {
		if kind, _, _ := strings.Cut(name, "."); kind != "AGENT" {
			for reason := range f.losses() {
				r.counted.claims[claim{kind, reason}] = true
			}
		}
	}
	return components
}

// queued returns the number of events in the fullest channel.
func (r *round) queued() (most int) {
	for _, f := range r.metrics() {
		most = max(most, f.number("ChannelSize"))
	}
	return most
}
