package taildir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"flume-agent/flume/flumetest"
)

// podHistory is a history of one container, whose streams write their events in pieces.
type podHistory struct {
	*history
	runtime   runtime
	multiline bool
	// tick is the time between two lines.
	tick time.Duration
	// unwritten is what is left of each stream's last event, and want all its events.
	unwritten map[string]string
	want      map[string][]string
}

const podEventSize = 24

// TestNoHistoryChangesAContainersEvents interrupts the source at any point of any event, and of any rotation.
func TestNoHistoryChangesAContainersEvents(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rapid.SyncTest(r, func(r *rapid.T) {
			h := &podHistory{
				history:   &history{stepper: &stepper{folder: newFolder(t), tb: t}},
				runtime:   rapid.SampledFrom([]runtime{criLine, dockerLine}).Draw(r, "runtime"),
				multiline: rapid.Bool().Draw(r, "multiline"),
				tick:      rapid.SampledFrom([]time.Duration{time.Millisecond, time.Nanosecond}).Draw(r, "tick"),
				unwritten: map[string]string{}, want: map[string][]string{},
			}
			h.t = r
			defer os.RemoveAll(filepath.Dir(h.dir))
			defer h.unpin()
			defer h.kill()
			crashes := rapid.SampledFrom([]string{"", "lose", "cursors", "journal"}).Draw(r, "crashes")
			if crashes == "cursors" {
				h.out.Cursors = &flumetest.Cursors{Keep: true}
			}
			h.out.Hold.Store(crashes != "cursors")
			h.begin(r)
			actions := h.faults(crashes)
			delete(actions, "crash and write")
			maps.Copy(actions, h.agentActions())
			maps.Copy(actions, map[string]func(*rapid.T){
				"notice": func(*rapid.T) { h.notice(podLink) },
				"write":  h.writeSome, "write more": h.writeSome, "catch up": func(*rapid.T) { h.pass(2 * settleTime) },
				"rotate": rapid.SampledFrom([]func(*rapid.T){h.rotateByDate, h.rotateByNumber(""), h.rotateByNumber(".gz")}).Draw(r, "rotation"),
			})
			r.Repeat(actions)
			h.checkEvents(r)
		})
	})
}

func (h *podHistory) begin(r *rapid.T) {
	h.append(podLog, "")
	h.link(podLog, podLink)
	keys := []string{
		asContainer, "idleTimeout = 3600000", fmt.Sprint("maxEventSize = ", podEventSize),
		fmt.Sprint("batchSize = ", rapid.IntRange(1, 4).Draw(r, "batchSize")),
		fmt.Sprint("maxBatchCount = ", rapid.IntRange(1, 2).Draw(r, "maxBatchCount")),
		fmt.Sprint("maxOpenFiles = ", rapid.SampledFrom([]int{2, 100}).Draw(r, "maxOpenFiles")),
	}
	if h.multiline {
		keys = append(keys, stackTraces, "multiline.timeout = 3600000")
	}
	h.start(rapid.SampledFrom([]string{".*log", "../pods/*/*/.*log", "../pods/*/*/.*"}).Draw(r, "pattern"), keys...)
}

// issue returns the text of a stream's next event, or of the two that it must be split into.
func (h *podHistory) issue(r *rapid.T, stream string) string {
	event := fmt.Sprint(stream, " ", len(h.want[stream]))
	switch {
	case h.multiline:
		event += strings.Repeat("\n at", rapid.IntRange(0, 3).Draw(r, "frames"))
	case rapid.IntRange(0, 3).Draw(r, "split") == 0:
		first := fmt.Sprintf("%-*s", podEventSize, event)
		h.want[stream] = append(h.want[stream], first, event+" rest")
		return first + event + " rest\n"
	}
	h.want[stream] = append(h.want[stream], event)
	return event + "\n"
}

// writePiece writes a line of the file, with up to n bytes of the stream's text.
func (h *podHistory) writePiece(stream string, n int) {
	text := h.unwritten[stream]
	n = min(n, strings.IndexByte(text, '\n')+1)
	now := time.Unix(1798192800, 0).Add(time.Duration(h.writes) * h.tick)
	h.append(podLog, h.runtime(now.UTC().Format(time.RFC3339Nano), stream, text[:n]))
	h.unwritten[stream] = text[n:]
}

func (h *podHistory) writeSome(r *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(r, "lines") {
		stream := rapid.SampledFrom([]string{"stdout", "stderr"}).Draw(r, "stream")
		if h.unwritten[stream] == "" {
			h.unwritten[stream] = h.issue(r, stream)
		}
		h.writePiece(stream, rapid.SampledFrom([]int{2, 7, 30, 100}).Draw(r, "bytes"))
	}
}

// reopen renames the log, which is rotated only when it has grown.
func (h *podHistory) reopen(r *rapid.T, rotated string) {
	h.writeSome(r)
	h.rename(podLog, rotated)
	h.glance(r)
	h.append(podLog, "")
	h.rotations++
}

// rotateByDate is kubelet's rotation.
func (h *podHistory) rotateByDate(r *rapid.T) {
	rotated := func(n int) string { return fmt.Sprintf("%s.20261225-%06d", podLog, n) }
	if h.rotations > 0 {
		last := rotated(h.rotations - 1)
		h.appendInHalves(r, last+".tmp", gzipOf(h.read(last)))
		h.rename(last+".tmp", last+".gz")
		h.glance(r)
		h.remove(last)
	}
	h.reopen(r, rotated(h.rotations))
}

// rotateByNumber is Docker's rotation, which may compress.
func (h *podHistory) rotateByNumber(extension string) func(*rapid.T) {
	return func(r *rapid.T) {
		for n := h.rotations; n > 0; n-- {
			h.rename(fmt.Sprint(podLog, ".", n, extension), fmt.Sprint(podLog, ".", n+1, extension))
		}
		h.reopen(r, podLog+".1")
		if extension != "" {
			h.appendInHalves(r, podLog+".1.gz", gzipOf(h.read(podLog+".1")))
			h.remove(podLog + ".1")
		}
	}
}

func (h *podHistory) checkEvents(r *rapid.T) {
	for _, stream := range slices.Sorted(maps.Keys(h.unwritten)) {
		for h.unwritten[stream] != "" {
			h.writePiece(stream, 100)
		}
	}
	h.out.Hold.Store(false)
	h.out.Commit()
	h.pass(3*quietTime + time.Duration(h.rotations)*time.Second)
	time.Sleep(time.Hour)
	synctest.Wait()
	h.pass(time.Second)
	got := map[string][]string{}
	for _, e := range h.out.Events() {
		stream, _ := e.Headers.Get(streamHeader)
		got[stream] = append(got[stream], string(e.Body))
	}
	if h.mayRepeat {
		for _, events := range []map[string][]string{got, h.want} {
			for stream := range events {
				events[stream] = slices.Compact(slices.Sorted(slices.Values(events[stream])))
			}
		}
	}
	if !maps.EqualFunc(got, h.want, slices.Equal) {
		r.Fatalf("got  %q\nwant %q", got, h.want)
	}
	if lost := h.rig.Metrics.Value("LostByteCount"); lost > 0 {
		r.Fatalf("%v bytes were counted as lost", lost)
	}
}
