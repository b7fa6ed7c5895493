//go:build interop

package hdfs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// feed is a log of numbered lines, and the home of an agent that tails it into HDFS sinks.
type feed struct {
	t       *testing.T
	home    string
	conf    string
	lines   []string
	size    int
	agent   *rig.Process
	monitor int
}

var unfinished = regexp.MustCompile(`"UnfinishedFileCount": ?"[1-9]`)

const stamp = "1707491228123"

// newFeed takes the keys of each sink. Every sink gets every line, and never rolls unless its keys say so.
func newFeed(t *testing.T, sinks ...string) *feed {
	f := &feed{t: t, home: t.TempDir(), monitor: rig.FreePort(t)}
	var channels, names string
	for i, keys := range sinks {
		channel, name := fmt.Sprint("c", i), fmt.Sprint("k", i)
		channels, names = channels+" "+channel, names+" "+name
		f.conf += rig.Keys("a1.channels."+channel, "type = memory\ncapacity = 50000\ntransactionCapacity = 5000") +
			rig.Keys("a1.sinks."+name, "type = hdfs\nchannel = "+channel+"\nhdfs.batchSize = 5000\nhdfs.timeZone = UTC\n"+
				"hdfs.rollInterval = 0\nhdfs.rollSize = 0\nhdfs.rollCount = 0\n"+keys)
	}
	f.conf += "a1.sources = r1\na1.channels =" + channels + "\na1.sinks =" + names + "\n" + rig.Keys("a1.sources.r1", `type = TAILDIR
		channels =`+channels+`
		batchSize = 5000
		positionFile = `+f.home+`/positions.json
		filegroups = g
		filegroups.g = `+f.home+`/app.log
		headers.g.timestamp = `+stamp)
	return f
}

// startAgent runs an agent as a user of the cluster h.
func (h *hadoop) startAgent(t *testing.T, home, conf string, args ...string) *rig.Process {
	t.Helper()
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf), 0o600))
	cmd := rig.Command(t, home, append([]string{"agent", "-f", rig.ConfPath(home)}, args...)...)
	cmd.Env = append(cmd.Env, "HADOOP_CONF_DIR="+h.conf, "HADOOP_USER_NAME=flume")
	agent := rig.Spawn(t, cmd)
	agent.AwaitLog("agent started")
	return agent
}

func (f *feed) start(h *hadoop, args ...string) {
	f.agent = h.startAgent(f.t, f.home, f.conf, append(rig.Monitoring(f.monitor), args...)...)
}

// add logs count lines of differing lengths.
func (f *feed) add(count int) {
	first := len(f.lines)
	for n := first; n < first+count; n++ {
		f.lines = append(f.lines, fmt.Sprintf("%d 北京 %x%s", n, uint64(n)*0x9e3779b97f4a7c15, strings.Repeat(".", n%300)))
	}
	text := strings.Join(f.lines[first:], "\n") + "\n"
	f.size += len(text)
	rig.Append(f.t, filepath.Join(f.home, "app.log"), text)
}

// awaitCommit waits until the source has saved its position at the log's end, which it does only once the sinks have committed.
func (f *feed) awaitCommit() {
	f.t.Helper()
	f.agent.Await("every line to be committed", func() bool {
		var positions []struct{ Pos int }
		text, _ := os.ReadFile(filepath.Join(f.home, "positions.json"))
		return json.Unmarshal(text, &positions) == nil && len(positions) == 1 && positions[0].Pos == f.size
	})
}

// during keeps lines coming while action runs, and a little before and after.
func (f *feed) during(action func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(10 * time.Millisecond):
				f.add(20)
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	time.Sleep(100 * time.Millisecond)
	action()
	time.Sleep(100 * time.Millisecond)
}

// stop first lets the cluster finish its recoveries, since one whose first attempt fails takes 30 heartbeats.
func (f *feed) stop() {
	f.t.Helper()
	f.agent.Await("the leftovers to be closed", func() bool {
		_, text := rig.Get(f.t, f.monitor, "/metrics")
		return !unfinished.MatchString(text)
	})
	if code := f.agent.Stop(); code != 0 {
		f.t.Fatalf("the agent exited with %d", code)
	}
}

// expect fails unless records are the log's lines, each once and in order, with any SequenceFile key the events' time.
func (f *feed) expect(what string, records []string) {
	f.t.Helper()
	for i := range records {
		records[i] = strings.TrimPrefix(records[i], stamp+"\t")
	}
	if !slices.Equal(records, f.lines) {
		f.t.Errorf("%s: %d records differ from the %d lines", what, len(records), len(f.lines))
	}
}

// expectWithRepeats is expect for a source that was killed, and sent some lines again.
func (f *feed) expectWithRepeats(what string, records []string) {
	f.t.Helper()
	seen := map[string]bool{}
	f.expect(what, slices.DeleteFunc(records, func(record string) bool {
		repeat := seen[record]
		seen[record] = true
		return repeat
	}))
}
