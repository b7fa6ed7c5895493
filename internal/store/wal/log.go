// Package wal is the durable queue under the file channel: a log of checksummed
// segments, and a checkpoint of what was delivered. docs/formats/file-channel.md
// specifies the files.
//
// Three goroutines do the I/O. The writer stores all waiting puts under one
// sync, and hands the very batches to takers while they keep up. The reader
// brings back from disk what did not fit in memory. The upkeep deletes spent
// segments, syncs the checkpoint, saves the cursors, and looks for files that something else deleted.
// A fourth, the drafter, compresses puts ahead of the writer.
package wal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// Errors of a log.
var (
	ErrClosed  = errors.New("the log is closed")
	ErrNoSpace = errors.New("too little disk space")
)

// Folders is where a log lives.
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
	Metrics flume.Metrics
	// Imported counts the events that Import has just added, which no checkpoint can know.
	Imported int
	// Removed is told the number of events that were committed or lost.
	Removed func(events int)
	// Claim makes and locks one of the folders unless that is so already. It is called often, and from any goroutine.
	Claim func(dir string) error
	// Crash is told of a panic in the log's goroutines, after which it must be closed.
	Crash func(error)
}

// Log is a durable queue of events, safe for concurrent use.
type Log struct {
	fs         fileSystem
	dirs       []string
	checkpoint *checkpoint
	report     reporter
	health     health
	removed    func(events int)
	claim      func(dir string) error
	id         uint64
	origin     Origin
	// opened stands in for the time of a put in a version 1 record, which has none.
	opened queue.PutTime
	// unfinished is the notes of the puts that were pending when the log opened.
	unfinished []queue.Note
	// saved is the summary that is on disk, if any. It is the upkeep's.
	saved *summary

	writer  writer
	reader  reader
	workers routine.Group
	// running ends when Close begins.
	running context.Context
	stop    context.CancelFunc

	wakeWriter, wakeReader, wakeUpkeep, wakeTaker routine.Signal
	// drafts is the drafter's work.
	drafts chan *draft
	// reviewSegment asks the writer whether its segment should end.
	reviewSegment routine.Signal
	// refusedNeed is the free space that Writable wanted when it last refused, until the upkeep looks.
	refusedNeed atomic.Int64
	// free is the disk space when the upkeep last looked.
	free atomic.Int64

	// checking is held, before mu, by whoever decides what becomes of a deleted file.
	checking sync.Mutex

	mu     sync.Mutex
	limits Limits
	// Close first ends the puts, and then the takes.
	putsEnded, takesEnded bool
	// waiting is the puts that the writer has not picked up.
	waiting []put
	// unsynced is the size of all puts that are not settled.
	unsynced queue.Size
	// cache is the oldest events not leased. All later ones are in the unread segments.
	cache     cache
	unread    []*segment
	evictions int
	leased    queue.Leased[*Lease]
	// lastTaken is when the events of the latest lease were put.
	lastTaken queue.PutTime
	// A segment is in segments, by its key, until it is spent, and then in spent until it is deleted.
	segments map[uint64]*segment
	spent    []*segment
	streams  streams
	summary  *summary
	// lowMarks is by series, as of the checkpoint's last sync.
	lowMarks map[uint64]uint64
}

func (l *Log) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// release ends one use of a segment's file.
func (l *Log) release(s *segment) {
	var unused file
	l.locked(func() {
		s.users--
		if s.users == 0 {
			unused, s.file = s.file, nil
		}
	})
	if unused != nil {
		l.report.upkeep("cannot close a segment", unused.Close())
	}
}

// SetLimits changes the limits.
func (l *Log) SetLimits(limits Limits) {
	l.locked(func() { l.limits = limits })
	l.refusedNeed.Store(0)
	l.recheckSpace()
}

// Close stores the waiting puts if the disk allows, settles the rest oldest first, and
// syncs the checkpoint. Each step is guarded, since the cause of a panic may still be there.
func (l *Log) Close() (err error) {
	l.stop()
	l.workers.Wait()
	l.writer.settleShown()
	l.abandonPending()
	for ended := false; !ended; {
		l.writer.abandon()
		l.locked(func() {
			l.writer.puts, l.waiting = l.waiting, nil
			ended = len(l.writer.puts) == 0
			l.putsEnded = ended
		})
	}
	l.workers.Call(func() { l.writer.endSegment(l.writer.out.check()) })
	l.workers.Call(func() { l.checkFiles() })
	l.reader.release()
	var cached cache
	l.locked(func() { cached, l.cache, l.takesEnded = l.cache, cache{}, true })
	l.workers.Call(func() {
		l.saveDeleted(cached.runs)
		l.locked(l.cache.drop)
		cached.drop()
	})
	l.workers.Call(l.deleteSpent)
	l.workers.Call(func() { l.saveSummary(false) })
	l.workers.Call(func() { err = l.checkpoint.flush() })
	if IsDiskFull(err) {
		l.checkpointFailed(err)
		err = nil
	}
	return errors.Join(err, l.checkpoint.close())
}
