package rolling

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// fakeQueue is a file channel. An event's number is its place in specs.
type fakeQueue struct {
	dir string

	mu    sync.Mutex
	specs []string
	// done is the commits so far, and safe those that a power cut would leave.
	done, safe map[uint64]bool
	taken      flume.Ranges
	syncErr    error
}

const series = 1<<64 - 7

func (q *fakeQueue) Ranges() flume.Ranges  { return q.taken }
func (q *fakeQueue) Dir() string           { return q.dir }
func (q *fakeQueue) LowMark(uint64) uint64 { return 0 }

func (q *fakeQueue) Holds(ids flume.Ranges) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, id := range oneByOne(ids) {
		if id.Series != series || id.From >= uint64(len(q.specs)) || q.done[id.From] {
			return false
		}
	}
	return true
}

func (q *fakeQueue) Commit(ids flume.Ranges) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, id := range oneByOne(ids) {
		if id.Series == series {
			q.done[id.From] = true
		}
	}
}

func (q *fakeQueue) Sync() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.syncErr == nil {
		q.safe = maps.Clone(q.done)
	}
	return q.syncErr
}

// queued returns the events that are not committed.
func (q *fakeQueue) queued() (specs []string, ids flume.Ranges) {
	for n, spec := range q.specs {
		if n := uint64(n); !q.done[n] {
			specs, ids = append(specs, spec), ids.Add(flume.Range{Series: series, From: n, To: n + 1})
		}
	}
	return specs, ids
}

// newQueuedSite is a site with a file channel that holds these events.
func newQueuedSite(t *testing.T, specs ...string) site {
	at := newSite(t)
	at.queue = &fakeQueue{dir: at.root() + "/channel", specs: specs, done: map[uint64]bool{}, safe: map[uint64]bool{}}
	return at
}

func (at site) root() string { return filepath.Dir(at.dir) }

// take writes that many of the queued events at most, and commits those that have no verdict.
func (r *rig) take(most int) {
	r.t.Helper()
	specs, ids := r.queue.queued()
	specs = specs[:min(most, len(specs))]
	r.queue.taken = ids.Slice(0, len(specs))
	verdicts := flume.Verdicts(r.Write(batch(specs...)), 0, len(specs))
	r.system.mayDie()
	r.queue.Commit(without(r.queue.taken, verdicts))
	r.system.mayDie()
}

// moment is what a kill would leave of a site.
type moment struct {
	files      map[string][]byte
	done, safe map[uint64]bool
}

func (at site) now() moment {
	m := moment{files: map[string][]byte{}}
	expect.NoError(at.t, filepath.WalkDir(at.root(), func(path string, file os.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			var text []byte
			if text, err = os.ReadFile(path); err == nil {
				m.files[path] = slices.Clone(bytes.TrimRight(text, "\x00"))
			}
		}
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		return err
	}))
	at.queue.mu.Lock()
	defer at.queue.mu.Unlock()
	m.done, m.safe = maps.Clone(at.queue.done), maps.Clone(at.queue.safe)
	return m
}

// moments returns every different moment that run passes through.
func (at site) moments(run func(at site)) (all []moment) {
	var mu sync.Mutex
	at.step = func() {
		mu.Lock()
		defer mu.Unlock()
		m := at.now()
		for before := (moment{}); !reflect.DeepEqual(m, before); { // An upload may be under way.
			before, m = m, at.now()
		}
		if len(all) == 0 || !reflect.DeepEqual(m, all[len(all)-1]) {
			all = append(all, m)
		}
	}
	run(at)
	at.step()
	return all
}

// restoreFolder puts one folder back as it was.
func (at site) restoreFolder(m moment, dir string) {
	expect.NoError(at.t, os.RemoveAll(dir))
	for path, text := range m.files {
		if strings.HasPrefix(path, dir+"/") {
			expect.NoError(at.t, os.MkdirAll(filepath.Dir(path), 0o700))
			expect.NoError(at.t, os.WriteFile(path, text, 0o600))
		}
	}
}

func (at site) restore(m moment) {
	at.restoreFolder(m, at.root())
	at.queue.done, at.queue.safe = maps.Clone(m.done), maps.Clone(m.safe)
}

// written returns, sorted, the lines of all files as specs. One that is torn has no bucket.
func (at site) written() (specs []string) {
	expect.NoError(at.t, os.MkdirAll(at.dir, 0o700))
	for _, file := range expect.Files(at.t, at.dir) {
		name, text, _ := strings.Cut(file, "=")
		for line := range strings.Lines(text) {
			if body, whole := strings.CutSuffix(line, "\n"); whole {
				line = name[:1] + ":" + body
			}
			specs = append(specs, line)
		}
	}
	slices.Sort(specs)
	return specs
}

// expectEachOnce also fails if a file is unfinished, or if the channel has other than the events that are rejected.
func (at site) expectEachOnce() {
	at.t.Helper()
	var good, bad []string
	for _, spec := range at.queue.specs {
		if strings.HasSuffix(spec, ":bad") {
			bad = append(bad, spec)
		} else {
			good = append(good, spec)
		}
	}
	slices.Sort(good)
	expect.Equal(at.t, at.written(), good...)
	queued, _ := at.queue.queued()
	expect.Equal(at.t, queued, bad...)
	unfinished, _ := filepath.Glob(at.dir + "/*.tmp")
	expect.Equal(at.t, unfinished)
}
