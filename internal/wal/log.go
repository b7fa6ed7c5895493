// Package wal is the durable queue under the file channel: a log of checksummed
// segments, and a checkpoint of what was delivered. docs/file-channel-format.md
// specifies the files.
//
// Three goroutines do the I/O. The writer stores all waiting puts under one
// sync, and hands the very batches to takers while they keep up. The reader
// brings back from disk what did not fit in memory. The keeper deletes spent
// segments and syncs the checkpoint.
package wal

import (
	"errors"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

// Errors of a log.
var (
	ErrClosed  = errors.New("the log is closed")
	ErrNoSpace = errors.New("too little disk space")
)

// Folders is where a log lives. They exist, and the caller holds their locks.
type Folders struct {
	Checkpoint string
	Data       []string
}

// Limits is the settings that may change while a log is open.
type Limits struct {
	// MaxFileSize bounds a segment, unless a single event is larger.
	MaxFileSize int64
	// MinFreeSpace is what Writable keeps free on a folder's disk.
	MinFreeSpace int64
}

// Options is what Open needs.
type Options struct {
	Folders
	Limits
	Log     *zap.Logger
	Metrics *metrics.Set
	// Imported counts the events that Import has just added, which no checkpoint can know.
	Imported int
	// Removed is told the number of events that were committed, or lost to damage.
	Removed func(events int)
}

// Log is a durable queue of events, safe for concurrent use.
type Log struct {
	fs         fileSystem
	dirs       []string
	checkpoint *checkpoint
	report     reporter
	removed    func(events int)

	wakeWriter, wakeReader, wakeKeeper, wakeTaker signal
	// tidy asks the writer to end its segment if that frees space worth having.
	tidy signal
	// starved says that the last call of Writable failed, so that any space is worth having.
	starved atomic.Bool
	closing chan struct{}
	workers sync.WaitGroup

	mu     sync.Mutex
	limits Limits
	closed bool
	// waiting is the puts that the writer has not picked up.
	waiting []put
	// unsynced is the size of all puts that are not settled.
	unsynced event.Size
	// failure is why the last write failed, until one succeeds.
	failure error
	// cache is the oldest events not on loan. All later ones are in the unread segments.
	cache  cache
	unread []*segment
	// begun is the segments that the checkpoint speaks of, or that are spent.
	begun []*segment
	// dirty says that the checkpoint has changed since it was synced.
	dirty bool
}

// signal wakes one goroutine, and never blocks the sender.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open repairs what a crash left, and returns the log with the number of events queued in it.
func Open(o Options) (log *Log, queued int, err error) { return open(osFS{}, o) }

func open(fs fileSystem, o Options) (*Log, int, error) {
	known, err := readProgress(fs, o.Checkpoint)
	if err != nil {
		return nil, 0, err
	}
	findings, err := examineAll(fs, o.Data, known)
	if err != nil {
		return nil, 0, err
	}
	l := &Log{
		fs: fs, dirs: o.Data, report: newReporter(o.Log, o.Metrics), removed: o.Removed, limits: o.Limits,
		wakeWriter: newSignal(), wakeReader: newSignal(), wakeKeeper: newSignal(), wakeTaker: newSignal(),
		tidy: newSignal(), closing: make(chan struct{}),
	}
	segments, queued := make([]*segment, len(findings)), 0
	for i, found := range findings {
		if err := l.restore(found); err != nil {
			return nil, 0, err
		}
		segments[i] = found.segment
		queued += found.queued()
	}
	if l.checkpoint, err = openCheckpoint(fs, o.Checkpoint, known); err != nil {
		return nil, 0, err
	}
	if known.generation == 0 && queued > o.Imported {
		o.Log.Warn("no usable checkpoint; events that were already delivered may be repeated", zap.String("folder", o.Checkpoint))
	}
	l.recordProgress()
	writer := writer{l, newAppender(fs, o.Data, NewOrigin(), segments)}
	l.workers.Go(writer.run)
	l.workers.Go((&reader{log: l}).run)
	l.workers.Go(l.keep)
	return l, queued, nil
}

// restore queues a segment that was found on disk.
func (l *Log) restore(found finding) error {
	for _, damage := range found.damage {
		if err := l.quarantine(damage); err != nil {
			return err
		}
	}
	if found.torn > 0 {
		l.report.torn(found)
	}
	if found.torn > 0 || !found.sealed && !found.spent() {
		l.report.upkeep("cannot seal a segment", found.repair(l.fs))
	}
	if found.spent() || len(found.done) > 0 {
		l.begun = append(l.begun, found.segment)
	}
	if !found.spent() {
		l.unread = append(l.unread, found.segment)
	}
	return nil
}

// SetLimits changes the limits.
func (l *Log) SetLimits(limits Limits) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limits = limits
}

// Writable returns nil if the disk works, and has space for a put of that size.
func (l *Log) Writable(size event.Size) error {
	l.mu.Lock()
	need, failure := l.limits.MinFreeSpace+diskBytes(l.unsynced.Plus(size)), l.failure
	if l.closed {
		failure = ErrClosed
	}
	l.mu.Unlock()
	if failure == nil {
		_, failure = dirWithSpace(l.fs, l.dirs, 0, need)
	}
	l.starved.Store(failure != nil)
	if failure != nil {
		l.tidy.raise()
	}
	return failure
}

// diskBytes estimates the space that events take in a segment.
func diskBytes(size event.Size) int64 { return int64(size.Bytes + 4*size.Events) }

// Append queues a batch of that size without waiting for I/O, and takes over
// the caller's reference. It calls settle once: with nil when the events are
// synced, or with ErrClosed. The caller bounds the puts that are not settled.
func (l *Log) Append(batch *event.Batch, size event.Size, settle func(error)) {
	p := put{batch: batch, size: size, settle: settle}
	l.mu.Lock()
	closed := l.closed
	if !closed && size.Events > 0 {
		l.waiting, l.unsynced = append(l.waiting, p), l.unsynced.Plus(size)
	}
	l.mu.Unlock()
	switch {
	case closed:
		p.finish(ErrClosed)
	case size.Events == 0:
		p.finish(nil)
	default:
		l.wakeWriter.raise()
	}
}

func (p *put) finish(err error) {
	p.batch.Release()
	p.settle(err)
}

// Close stores the waiting puts if the disk allows, and syncs the checkpoint.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	close(l.closing)
	l.workers.Wait()
	l.deleteSpent()
	l.mu.Lock()
	l.cache.drop()
	l.mu.Unlock()
	return errors.Join(l.checkpoint.sync(), l.checkpoint.file.Close())
}
