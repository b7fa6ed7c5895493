package wal

import (
	"errors"
	"path/filepath"
	"time"
)

const (
	// upkeepInterval is how long a commit may stay unsynced, and so what a power
	// failure may repeat. It is also how long a change to the disk may go unnoticed.
	upkeepInterval = time.Second
	// checkPausePerSegment makes the look for deleted files rarer in a log of thousands.
	checkPausePerSegment = time.Millisecond
)

// runUpkeep is the goroutine for the work that nobody should wait for.
func (l *Log) runUpkeep() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var nextCheck time.Time
	for {
		select {
		case <-l.wakeUpkeep:
		case now := <-ticker.C:
			if !now.Before(nextCheck) {
				nextCheck = now.Add(time.Duration(l.checkFiles()) * checkPausePerSegment)
			}
			l.flushCheckpoint()
			l.saveSummary(false)
			l.reviewSegment.Send()
		case <-l.running.Done():
			return
		}
		l.deleteSpent()
		l.recheckSpace()
	}
}

// markDone notes that events have left the queue. The caller holds l.mu.
func (l *Log) markDone(s *segment, events interval) {
	s.done.add(events)
	l.noteIfSpent(s)
}

// noteIfSpent has a segment deleted once it has nothing left to deliver. The caller holds l.mu.
func (l *Log) noteIfSpent(s *segment) {
	if l.segments[s.key()] == s && s.spent() {
		delete(l.segments, s.key())
		l.spent = append(l.spent, s)
		l.wakeUpkeep.Send()
	}
}

// record writes entries to the checkpoint, and leaves its sync to the upkeep.
func (l *Log) record(entries ...entry) {
	if err := l.checkpoint.record(entries...); err != nil {
		l.checkpointFailed(err)
	}
}

func (l *Log) flushCheckpoint() {
	// Whoever fails to make a missing one says so.
	if err := l.Sync(); err == nil {
		l.health.set(checkpointFault, nil)
	} else if !errors.Is(err, errNoCheckpoint) {
		l.checkpointFailed(err)
	}
}

func (l *Log) checkpointFailed(err error) {
	l.report.failed(l.report.checkpointErrors, "cannot write the checkpoint; a restart may repeat events", err)
	l.health.set(checkpointFault, err)
}

// deleteSpent deletes the segments that have nothing left to deliver. The checkpoint is synced first,
// or a start might take one for lost. It forgets one only when no power failure can bring its file back.
func (l *Log) deleteSpent() {
	var spent, failed []*segment
	l.locked(func() { spent, l.spent = l.spent, nil })
	if len(spent) == 0 {
		return
	}
	l.flushCheckpoint()
	if !l.saveSummary(true) {
		spent, failed = nil, spent
	}
	removed := map[string][]*segment{}
	for _, s := range spent {
		if err := l.remove(s); err != nil {
			l.report.upkeep("cannot delete a delivered segment", err)
			failed = append(failed, s)
			continue
		}
		dir := filepath.Dir(s.path)
		removed[dir] = append(removed[dir], s)
	}
	for dir, segments := range removed {
		if err := l.fs.SyncDir(dir); err != nil && !isDeleted(err) {
			l.report.upkeep("cannot delete a delivered segment", err)
			failed = append(failed, segments...)
			continue
		}
		for _, s := range segments {
			l.checkpoint.forget(s.key())
		}
	}
	l.locked(func() { l.spent = append(l.spent, failed...) })
}

// remove spares a file that was counted as deleted. If it has come back, the next start delivers it.
func (l *Log) remove(s *segment) error {
	dropped := l.dropIfDeleted(s)
	if dropped {
		return nil
	}
	if err := l.fs.Remove(s.path); !isDeleted(err) {
		return err
	}
	return nil
}
