package taildir

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/container"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/descriptors"
)

// tailer is the files of all groups, and whose turn it is.
//
// Only the reading loop changes a file's content or marks, or forgets it. That
// lets it put a batch without the lock and find the file as it left it.
type tailer struct {
	options
	groups  []*group
	cutter  cutter
	log     *zap.Logger
	metrics flume.Metrics
	env     *flume.Env
	timers  routine.Group
	keeper  keeper

	readFailures, splits, truncations *atomic.Int64
	// foreignLines is nil unless the files are those of containers.
	foreignLines *atomic.Int64

	// work tells the reading loop of a queued file, sweepSoon the watching loop of
	// a change that it has not seen whole, and saveSoon the saving loop of something for the journal.
	work, sweepSoon, saveSoon routine.Signal
	// watch asks for notice of changes to a folder, or to the target of a link.
	watch func(path string)

	mu           sync.Mutex
	files        map[fileID]*file
	byPath       map[string]*file // the file last seen under each name
	byHead       map[mark][]*file // the latest few with each head
	listings     map[folderOf]listing
	budget       *descriptors.Budget
	openFiles    openFiles
	discoveries  int
	queue        []*file
	turn         turn
	departures   map[*file]struct{}
	unproven     []*file // those that were seen under new names while closed
	missing      []*file
	vanished     []*vanished
	rotatedLinks []rotatedLink
	written      []*file // those written to since they were last measured
	unpacking    *file   // the gzip file that is being read
	absent       absentFiles
	started      map[string]bool    // the groups that have had their first start
	unsettled    map[*file]struct{} // those with open receipts
	// Since the keeper last looked: the files whose records may have changed, and the contents that a file has let go of.
	touched       []*file
	released      []contentID
	damaged       bool // the saved state could not be read
	closed        bool
	warnedOfLinks bool
	scratch       [markBytes]byte
	parser        container.Parser
	// foreignLine holds a line in neither format, as parser holds the others.
	foreignLine container.Line
	bulky       []*joiner // latest last
}

func newTailer(o options, groups []*group, env *flume.Env) *tailer {
	metrics.Declare(env.Metrics, metrics.LostByteCount)
	var foreignLines *atomic.Int64
	if o.Format == containerFormat {
		foreignLines = env.Metrics.Counter("EventUnparsedCount", "Lines in neither container format, which went on as they were.")
	}
	return &tailer{
		options: o, groups: groups, log: env.Log, metrics: env.Metrics, env: env,
		timers:       routine.Group{OnPanic: env.Crash},
		keeper:       keeper{records: map[contentID]*record{}},
		absent:       newAbsentFiles(),
		started:      map[string]bool{},
		cutter:       cutter{o.Multiline, o.BatchSize, o.MaxEventSize},
		readFailures: metrics.SourceOf(env.Metrics).EventReadFail,
		splits:       env.Metrics.Counter("EventSplitCount", "Times that an over-long event was split."),
		truncations:  env.Metrics.Counter("FileTruncatedCount", "Times that a file was truncated or rewritten."),
		foreignLines: foreignLines,
		work:         routine.NewSignal(), sweepSoon: routine.NewSignal(), saveSoon: routine.NewSignal(),
		watch:      func(string) {},
		files:      map[fileID]*file{},
		byPath:     map[string]*file{},
		byHead:     map[mark][]*file{},
		departures: map[*file]struct{}{},
		unsettled:  map[*file]struct{}{},
		budget:     descriptors.ForSources(),
		openFiles:  openFiles{wanted: o.MaxOpenFiles},
	}
}

// follow starts to follow the file with that id, from its start.
func (t *tailer) follow(id fileID, g *group, path string) *file {
	f := &file{
		state:     state{status: status{id: id, size: unknownSize}, progress: progress{contentID: newContentID()}},
		discovery: t.discoveries, changed: time.Now(), eventBytes: usualEventBytes,
	}
	t.files[id] = f
	t.name(f, g, path)
	return f
}

// name records that f is now at path.
func (t *tailer) name(f *file, g *group, path string) {
	f.group, f.path, f.location, f.departed, f.unlinked, f.headers = g, path, path, false, false, g.headers
	delete(t.departures, f)
	if t.FileHeader {
		f.headers = slices.DeleteFunc(slices.Clone(g.headers), func(h flume.Header) bool { return h.Key == t.FileHeaderKey })
		f.headers = append(f.headers, flume.Header{Key: t.FileHeaderKey, Value: path})
	}
	t.touch(f)
	t.saveSoon.Send()
}

// touch has f's record compared at the next write. Whatever changes a file's state calls it before the lock is let go.
func (t *tailer) touch(f *file) {
	if !f.touched {
		f.touched, t.touched = true, append(t.touched, f)
	}
}

// setProgress replaces f's progress, keeping the indexes true. Progress without an ID is that in a new content.
func (t *tailer) setProgress(f *file, p progress) {
	if p.contentID == 0 {
		p.contentID = newContentID()
	}
	removeFrom(t.byHead, f.head, f)
	if f.contentID != p.contentID {
		t.released = append(t.released, f.contentID)
	}
	f.progress = p
	t.touch(f)
	if f.head != (mark{}) {
		alike := t.byHead[f.head]
		t.byHead[f.head] = append(alike[max(0, len(alike)-fewFiles):], f)
	}
	if !f.ledger.Empty() {
		t.unsettled[f] = struct{}{}
	}
}

func (t *tailer) forget(f *file) {
	t.setProgress(f, progress{})
	t.openFiles.close(f)
	t.releaseArchives(f)
	delete(t.departures, f)
	delete(t.files, f.id)
	f.forgotten, f.departed, f.predecessor, f.hold = true, true, nil, nil
	if f.timer != nil {
		f.timer.Stop()
	}
}

// enqueue gives f a turn after those that already wait.
func (t *tailer) enqueue(f *file) {
	if !f.queued && !f.forgotten {
		f.queued = true
		t.queue = append(t.queue, f)
		t.work.Send()
	}
}

// enqueueIn gives f a turn after a while, in place of any earlier such request.
func (t *tailer) enqueueIn(f *file, wait time.Duration) {
	if f.timer != nil {
		f.timer.Reset(wait)
		return
	}
	f.timer = time.AfterFunc(wait, func() { t.timers.Call(func() { t.wake(f) }) })
}

func (t *tailer) wake(f *file) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.enqueue(f)
	}
}

// record moves f's read mark, and has the safe mark follow once receipt is safe.
func (t *tailer) record(f *file, receipt flume.Receipt, after point) {
	copy(f.recent[1:], f.recent[:])
	f.recent[0], f.read, f.hold = f.read.mark, after, nil
	f.ledger.Add(receipt, after)
	t.unsettled[f] = struct{}{}
	t.touch(f)
	f.advance()
}

// settle moves every safe mark as far as it can go.
func (t *tailer) settle() {
	t.settleAbsent()
	for f := range t.unsettled {
		if f.advance() {
			t.touch(f)
		}
		if f.ledger.Empty() {
			delete(t.unsettled, f)
		} else if f.abandoned() {
			t.enqueue(f)
		}
	}
}

// close stops the timers and closes the files, except those that no name leads
// to: a successor takes them over, or else they go with the tailer.
func (t *tailer) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.openFiles.share.Leave()
	t.closed = true
	t.settle()
	for _, v := range t.vanished {
		t.remember(&v.absentFile)
	}
	t.vanished = nil
	for r := range t.absent.unsettled {
		if r.cause != outOfSight {
			t.warnOfUnsafe(&r.state)
		}
	}
	for _, f := range t.files {
		if f.timer != nil {
			f.timer.Stop()
		}
		if f.queued || f.departed || t.turn.file == f {
			t.measure(f)
		}
		if !f.isOpen() {
			continue
		}
		if now, err := f.content.status(); err == nil && now.deleted {
			f.deleted, f.departed = true, true
			t.warnOfUnsafe(&f.state)
		}
		if !f.departed {
			t.openFiles.close(f)
		}
	}
}
