package wal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// checkpointDelay is how long a commit may stay unsynced, and so what a power failure may repeat.
const checkpointDelay = time.Second

// markDone notes that events have left the queue. The caller holds l.mu.
func (l *Log) markDone(s *segment, events interval) {
	if len(s.done) == 0 && events.len() > 0 {
		l.begun = append(l.begun, s)
	}
	if s.done.add(events); s.spent() {
		l.wakeKeeper.raise()
	}
}

// recordProgress writes the checkpoint, and leaves its sync to the keeper.
func (l *Log) recordProgress() {
	err := l.checkpoint.write(func(dst []byte) []byte {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.dirty {
			l.dirty = true
			l.wakeKeeper.raise()
		}
		return appendEntries(dst, l.begun)
	})
	l.checkpointFailed(err)
}

func (l *Log) checkpointFailed(err error) {
	if err != nil {
		l.report.failed(l.report.checkpointErrors, "cannot write the checkpoint; a restart may repeat events", err)
	}
}

// keep is the goroutine for the upkeep that nobody should wait for. An idle log has no timer.
func (l *Log) keep() {
	var syncDue <-chan time.Time
	for {
		select {
		case <-l.wakeKeeper:
		case <-syncDue:
			syncDue = nil
			l.mu.Lock()
			l.dirty = false
			l.mu.Unlock()
			l.checkpointFailed(l.checkpoint.sync())
			l.tidy.raise()
		case <-l.closing:
			return
		}
		l.deleteSpent()
		l.mu.Lock()
		if l.dirty && syncDue == nil {
			syncDue = time.After(checkpointDelay)
		}
		l.mu.Unlock()
	}
}

// deleteSpent deletes the segments that have nothing left to deliver. The
// checkpoint forgets one only when no power failure can bring its file back.
func (l *Log) deleteSpent() {
	l.mu.Lock()
	spent := slices.DeleteFunc(slices.Clone(l.begun), func(s *segment) bool { return !s.spent() })
	l.mu.Unlock()
	removed := map[string][]*segment{}
	for _, s := range spent {
		if err := l.fs.Remove(s.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			l.report.upkeep("cannot delete a delivered segment", err)
			continue
		}
		dir := filepath.Dir(s.path)
		removed[dir] = append(removed[dir], s)
	}
	for dir, segments := range removed {
		if err := l.fs.SyncDir(dir); err != nil {
			l.report.upkeep("cannot delete a delivered segment", err)
			continue
		}
		l.mu.Lock()
		l.begun = slices.DeleteFunc(l.begun, func(s *segment) bool { return slices.Contains(segments, s) })
		l.mu.Unlock()
	}
}
