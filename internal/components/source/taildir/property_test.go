package taildir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"flume-agent/flume/flumetest"
)

// history is a random run of writes, rotations and restarts, and what must come of it.
type history struct {
	*stepper
	// inGroup says that rotated files keep a name that the group takes.
	inGroup bool
	// banner, if not empty, is the first line of every file.
	banner string

	// freed is the deleted files whose inodes the next new files get, and pinned keeps all other inodes from being used again.
	freed  []string
	pinned []*os.File

	written   []string
	writes    int64
	rotations int
	// mayRepeat is set once events that were put may not have been recorded as safe.
	mayRepeat bool
	// crashed is set once the count of lost bytes may be too high.
	crashed bool
}

// TestNoHistoryLosesALine also checks that only a closed channel, or a crash without cursors, repeats one.
// Give -rapid.seed and -rapid.checks to try other histories.
func TestNoHistoryLosesALine(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rapid.SyncTest(r, func(r *rapid.T) {
			h := &history{
				stepper: &stepper{folder: newFolder(t), tb: t},
				inGroup: rapid.Bool().Draw(r, "inGroup"),
				banner:  rapid.SampledFrom([]string{"", "banner\n"}).Draw(r, "banner"),
			}
			h.t = r
			defer os.RemoveAll(filepath.Dir(h.dir))
			defer h.unpin()
			defer h.kill()
			crashes := rapid.SampledFrom([]string{"", "lose", "cursors", "journal"}).Draw(r, "crashes")
			if crashes == "cursors" {
				h.out.Cursors = &flumetest.Cursors{Keep: true}
			}
			h.start(map[bool]string{true: ".*", false: ".*log"}[h.inGroup],
				fmt.Sprint("batchSize = ", rapid.IntRange(1, 4).Draw(r, "batchSize")),
				fmt.Sprint("maxBatchCount = ", rapid.IntRange(1, 2).Draw(r, "maxBatchCount")),
				fmt.Sprint("maxOpenFiles = ", rapid.SampledFrom([]int{2, 100}).Draw(r, "maxOpenFiles")))
			h.out.Hold.Store(crashes != "cursors")
			actions := h.writerActions()
			for _, name := range logNames {
				rotate := h.rotateByRename
				if rapid.Bool().Draw(r, name+" is copied") {
					rotate = h.rotateByCopy
				} else {
					actions["rsync "+name] = func(*rapid.T) { h.rsync(name) }
				}
				actions["rotate "+name] = func(r *rapid.T) { rotate(r, name) }
				h.create(name)
			}
			maps.Copy(actions, h.agentActions())
			maps.Copy(actions, h.faults(crashes))
			r.Repeat(actions)
			h.check(r)
		})
	})
}

var logNames = []string{"a.log", "b.log"}

func drawLog(r *rapid.T) string { return rapid.SampledFrom(logNames).Draw(r, "log") }

// append gives each write its own time, whatever the tick of the file system's clock.
func (h *history) append(name, text string) {
	h.reuseInode(name)
	h.folder.append(name, text)
	h.writes++
	h.must(os.Chtimes(h.path(name), time.Time{}, time.Unix(h.writes, 0)))
}

// remove frees the file's inode as ext4 would, unless the tailer has it open. The file system's
// own choice would depend on what other processes do, and so would the test's result.
func (h *history) remove(name string) {
	e, err := lookUp(h.path(name), nil)
	h.must(err)
	if f := h.files[e.id]; f == nil || !f.isOpen() {
		h.freed = append(h.freed, fmt.Sprint("../inode", e.id.inode))
		h.rename(name, h.freed[len(h.freed)-1])
		return
	}
	pin, err := os.Open(h.path(name))
	h.must(err)
	h.pinned = append(h.pinned, pin)
	h.folder.remove(name)
}

func (h *history) unpin() {
	for _, pin := range h.pinned {
		h.must(pin.Close())
	}
}

// reuseInode makes an empty file of a freed inode, unless the name exists.
func (h *history) reuseInode(name string) {
	if _, err := os.Stat(h.path(name)); err != nil && len(h.freed) > 0 {
		h.write(h.freed[0], "")
		h.rename(h.freed[0], name)
		h.freed = h.freed[1:]
	}
}

// rsync replaces a file by a longer copy. The file has two lines by then, since one may be sent again for lack of evidence.
func (h *history) rsync(name string) {
	h.writeLine(name, 0)
	h.append("../temporary", h.read(name))
	h.remove(name)
	h.rename("../temporary", name)
	h.writeLine(name, 0)
}

func (h *history) create(name string) {
	h.append(name, h.banner)
	h.writeLine(name, 0)
}

func (h *history) writeLine(name string, padding int) {
	line := strings.Repeat(fmt.Sprintf("line %03d", len(h.written)), 1+padding/8)
	h.written = append(h.written, line)
	h.append(name, line+"\n")
}

// rotatedName returns the name to rotate to. A file that will leave the group must have been seen in it.
func (h *history) rotatedName(name string) string {
	if !h.inGroup {
		h.catchUp()
		h.must(h.note())
		h.writeLine(name, 0)
	}
	h.rotations++
	return fmt.Sprint(name, ".", h.rotations)
}

func (h *history) rotateByRename(r *rapid.T, name string) {
	rotated := h.rotatedName(name)
	h.rename(name, rotated)
	h.glance(r)
	h.create(name)
	h.writeLine(rotated, 0)
}

func (h *history) rotateByCopy(r *rapid.T, name string) {
	rotated, text := h.rotatedName(name), h.read(name)
	h.appendInHalves(r, rotated, text)
	h.write(name, "")
	h.append(name, "")
	h.glance(r)
	h.create(name)
}

func (h *history) appendInHalves(r *rapid.T, name, text string) {
	half := rapid.IntRange(0, len(text)).Draw(r, "half")
	for _, part := range []string{text[:half], text[half:]} {
		h.append(name, part)
		h.glance(r)
	}
}

var rotationNumber = regexp.MustCompile(`\d+`)

func (h *history) writerActions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"write": func(r *rapid.T) {
			name := drawLog(r)
			for range rapid.IntRange(1, 5).Draw(r, "lines") {
				h.writeLine(name, rapid.SampledFrom([]int{0, 0, 600}).Draw(r, "padding"))
			}
		},
		"shift": func(r *rapid.T) {
			rotated, _ := filepath.Glob(h.path("*.log.*"))
			if len(rotated) == 0 {
				r.Skip()
			}
			name := filepath.Base(rapid.SampledFrom(rotated).Draw(r, "rotated"))
			h.rotations++
			h.rename(name, rotationNumber.ReplaceAllString(name, fmt.Sprint(h.rotations)))
		},
		"compress": func(r *rapid.T) {
			rotated, _ := filepath.Glob(h.path("*.log.*[0-9]"))
			if len(rotated) == 0 {
				r.Skip()
			}
			name := filepath.Base(rapid.SampledFrom(rotated).Draw(r, "rotated"))
			h.appendInHalves(r, name+".gz", gzipOf(h.read(name)))
			h.remove(name)
		},
		"delete": func(r *rapid.T) {
			name := drawLog(r)
			h.catchUp()
			h.out.Commit()
			h.remove(name)
			h.create(name)
		},
	}
}

// glance may let the tailer see the folder as it is, and do a little.
func (h *history) glance(r *rapid.T) {
	if rapid.Bool().Draw(r, "look") {
		h.look()
	}
	for range rapid.IntRange(0, 3).Draw(r, "puts") {
		h.put()
	}
}

func (h *history) agentActions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"":        func(*rapid.T) { h.checkTouches() },
		"glance":  h.glance,
		"notice":  func(r *rapid.T) { h.notice(drawLog(r)) },
		"commit":  func(*rapid.T) { h.out.Commit() },
		"wait":    func(*rapid.T) { time.Sleep(2 * time.Second); synctest.Wait() },
		"reload":  func(*rapid.T) { h.reload() },
		"restart": func(*rapid.T) { h.out.Commit(); h.restart(func() {}) },
	}
}

// faults returns crashes of one kind. Those with cursors, and those right after a line of the journal, must repeat nothing.
func (h *history) faults(kind string) map[string]func(*rapid.T) {
	faults := map[string]func(*rapid.T){
		"save": func(*rapid.T) { h.must(h.save()) },
		"note": func(*rapid.T) { h.must(h.note()) },
	}
	switch kind {
	case "lose":
		faults["close channel"] = func(*rapid.T) { h.abandon() }
		faults["crash"] = func(*rapid.T) { h.abandon(); h.crash(func() {}) }
	case "journal":
		faults["crash"] = func(*rapid.T) { h.out.Commit(); h.must(h.note()); h.crash(func() {}) }
	case "cursors":
		faults["crash"] = func(*rapid.T) { h.crash(func() {}) }
		faults["crash and write"] = func(r *rapid.T) { h.crash(func() { h.writeLine(drawLog(r), 0) }) }
	}
	return faults
}

func (h *history) crash(meanwhile func()) {
	h.crashed = true
	h.stepper.crash(meanwhile)
}

func (h *history) abandon() {
	h.out.Abandon()
	h.mayRepeat = true
}

func (h *history) check(r *rapid.T) {
	h.out.Hold.Store(false)
	h.out.Commit()
	h.pass(3 * quietTime)
	counts := map[string]int{}
	for _, line := range flumetest.Bodies(h.out.Events()) {
		counts[line]++
	}
	for _, line := range h.written {
		if counts[line] == 0 || counts[line] > 1 && !h.mayRepeat {
			r.Fatalf("%.8s arrived %d times", line, counts[line])
		}
		delete(counts, line)
	}
	// Of a file that was last seen with less than a line, too little is known to find its copy.
	if lost := h.rig.Metrics.Value("LostByteCount"); lost > 2*float64(len("line 000\n")) && !h.mayRepeat && !h.crashed {
		r.Fatalf("%v bytes were counted as lost", lost)
	}
	delete(counts, "banner")
	if len(counts) > 0 {
		r.Fatalf("lines were invented: %q", slices.Collect(maps.Keys(counts)))
	}
}
