//go:build torture

package torture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"flume-agent/test/rig"
	"flume-agent/test/simdisk"
)

// node is one agent of a trial, over all its runs.
type node struct {
	trial  *trial
	name   string
	spread spread
	source string
	sinks  []outlet

	home string
	// disk is the folder of all its state and output. host is nil unless that is simulated.
	disk        string
	host        *simdisk.Host
	monitorPort int

	// process is nil between runs.
	process  *rig.Process
	runs     int
	launched time.Time
	// startup is how long the latest start took.
	startup time.Duration
}

func newNode(t *trial, name string, s spread) *node {
	n := &node{trial: t, name: name, spread: s, home: t.path(name), disk: t.path(name, "disk"), monitorPort: rig.FreePort(t), startup: 30 * time.Millisecond}
	rig.Must(t, os.Mkdir(n.home, 0o700))
	if t.powerCuts {
		n.host = simdisk.NewHost(t, n.disk, func(path string) bool { return t.unsynced != "" && strings.Contains(path[len(n.disk):], t.unsynced) })
	} else {
		rig.Must(t, os.Mkdir(n.disk, 0o700))
	}
	return n
}

// add moves a file or an empty folder onto the disk for good.
func (n *node) add(from, to string) error {
	if n.host == nil {
		return os.Rename(from, to)
	}
	return n.host.Add(from, to)
}

func (n *node) logPath() string { return filepath.Join(n.home, fmt.Sprintf("agent-%d.log", n.runs)) }

func (n *node) log() string { return rig.Written(n.logPath()) }

func (n *node) launch(withSinks bool) {
	t := n.trial
	n.runs++
	t.note("  %s: run %d", n.name, n.runs)
	rig.Must(t, os.WriteFile(rig.ConfPath(n.home), []byte(n.config(withSinks)), 0o600))
	log, err := os.Create(n.logPath())
	rig.Must(t, err)
	defer log.Close()
	cmd := rig.Command(t, n.home, append(rig.Monitoring(n.monitorPort), "agent", "-f", rig.ConfPath(n.home), "--no-reload-conf")...)
	cmd.Stderr = log
	start := (*exec.Cmd).Start
	if n.host != nil {
		start = n.host.Start
	}
	n.process, n.launched = rig.SpawnBy(t, cmd, start), time.Now()
}

func (n *node) awaitStart() {
	n.trial.await("the start", func() bool { return strings.Contains(n.log(), "agent started") })
	n.startup = time.Since(n.launched)
}

// launchToCrash returns at some moment of a start.
func (n *node) launchToCrash() {
	if n.host == nil {
		n.launch(true)
		pause(n.trial.dice, n.startup)
		return
	}
	stalled := n.host.StallAfter(n.trial.dice.IntN(25))
	n.launch(true)
	n.awaitStall(stalled)
}

// awaitMoment returns a little later. On a simulated disk that is at one of the next syncs, which is left unanswered.
func (n *node) awaitMoment() {
	if n.host == nil {
		pause(n.trial.dice, 20*time.Millisecond)
	} else {
		n.awaitStall(n.host.StallAfter(n.trial.dice.IntN(25)))
	}
}

func (n *node) awaitStall(stalled <-chan struct{}) {
	select {
	case <-stalled:
	case <-time.After(300 * time.Millisecond):
		n.host.StallAfter(0)
	}
	// The agent does what it can without the disk. Whatever sync it had got through has then been acted on.
	time.Sleep(20 * time.Millisecond)
}

// metrics returns nil if the agent does not answer, as early in its start.
func (n *node) metrics() (components map[string]figures) {
	ctx, cancel := context.WithTimeout(n.trial.Context(), time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+rig.Address(n.monitorPort)+"/metrics", nil)
	rig.Must(n.trial, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&components) != nil {
		return nil
	}
	return components
}

// queued returns the number of events in the channels, or -1 if the agent does not say.
func (n *node) queued() (events int) {
	components := n.metrics()
	if components == nil {
		return -1
	}
	for _, f := range components {
		events += f.number("ChannelSize")
	}
	return events
}

func (n *node) mustLive() {
	if n.process != nil && !n.process.Alive() {
		n.trial.Fatalf("the %s agent ended by itself:\n%s", n.name, n.log())
	}
}

func (n *node) crash() {
	t := n.trial
	last := n.metrics()
	if n.host == nil {
		pause(t.dice, 3*time.Millisecond)
	}
	n.mustLive()
	n.process.Kill()
	if n.host != nil && n.cutsPower() {
		t.note("  %s: power cut", n.name)
		t.tally.cuts++
	} else {
		t.note("  %s: kill", n.name)
		t.tally.kills++
	}
	n.endRun(last)
}

// cutsPower mostly does so. Otherwise what is not synced lasts into the next run, to be lost at a later cut.
func (n *node) cutsPower() bool {
	t := n.trial
	n.host.Resume()
	if t.dice.IntN(4) == 0 {
		// The agent syncs the folders that it makes, and takes one that it finds to be durable.
		rig.Must(t, n.host.SaveFolders())
		return false
	}
	rig.Must(t, errors.Join(n.host.Cut(t.dice, t.order), n.host.Reboot()))
	return true
}

func (n *node) stop() {
	last := n.metrics()
	if code := n.process.Stop(); code != 0 {
		n.trial.Errorf("the last stop of the %s agent gave exit code %d", n.name, code)
	}
	n.endRun(last)
}

// endRun takes note of the last metrics that the run showed.
func (n *node) endRun(last map[string]figures) {
	t := n.trial
	n.process = nil
	for _, s := range n.sinks {
		if s.destination != nil {
			s.destination.endRun(last["SINK."+s.name].number("EventDrainSuccessCount"))
		}
	}
	for _, f := range last {
		t.tally.dropped += f.number("EventRepeatDropCount")
	}
	for line := range strings.Lines(n.log()) {
		if strings.Contains(line, "panic") || strings.Contains(line, "damaged") && t.unsynced == "" {
			t.Errorf("a crash must leave nothing worse than a torn tail, and run %d of the %s agent logged: %s", n.runs, n.name, line)
		}
	}
}
