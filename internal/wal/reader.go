package wal

import (
	"errors"
	"os"

	"flume-agent/internal/event"
)

// reader is the goroutine that refills the cache from disk.
type reader struct {
	log *Log

	// segment is the one that file is open on, or nil.
	segment *segment
	file    file
	scan    scanner
}

func (r *reader) run() {
	l := r.log
	defer r.release()
	for {
		more, err := r.loadRecord()
		switch {
		case err != nil:
			l.report.failed(l.report.takeErrors, "cannot read queued events; trying again", err)
			if r.release(); !l.pause(maxRetryDelay) {
				return
			}
		case !more:
			select {
			case <-l.wakeReader:
			case <-l.closing:
				return
			}
		}
	}
}

// loadRecord moves one record into the cache, if one is due. The writer leaves
// the loaded position of an unread segment alone, so the read needs no lock.
func (r *reader) loadRecord() (loaded bool, err error) {
	l := r.log
	l.mu.Lock()
	if l.closed || len(l.unread) == 0 || !l.cache.hasRoom() {
		l.mu.Unlock()
		return false, nil
	}
	s := l.unread[0]
	r.scan.at, r.scan.end = s.loaded, s.end
	l.mu.Unlock()

	step, err := r.read(s)
	if err == nil && step.damaged() {
		err = r.writeOff(s, step)
	}
	if err != nil {
		return false, err
	}
	if finished := r.enqueue(s, step); finished {
		r.release()
	}
	return true, nil
}

func (r *reader) read(s *segment) (step, error) {
	if r.segment != s {
		f, err := r.log.fs.Open(s.path, os.O_RDONLY)
		if errors.Is(err, os.ErrNotExist) {
			return r.scan.giveUp(), nil
		} else if err != nil {
			return step{}, err
		}
		r.segment, r.file = s, f
		r.scan.file, r.scan.key, r.scan.window = f, s.key(), r.scan.window[:0]
	}
	return r.scan.next(func(events interval) bool {
		r.log.mu.Lock()
		defer r.log.mu.Unlock()
		return s.done.lacks(events) > 0
	})
}

// writeOff keeps the evidence first, since a segment with nothing left to deliver is deleted.
func (r *reader) writeOff(s *segment, step step) error {
	l := r.log
	l.mu.Lock()
	damage := step.damage(s.path, s.done)
	l.mu.Unlock()
	if err := l.quarantine(damage); err != nil {
		return err
	}
	l.mu.Lock()
	l.markDone(s, step.lost)
	l.mu.Unlock()
	l.recordProgress()
	l.removed(damage.Events)
	return nil
}

// enqueue caches the step's undelivered events, and reports whether the segment has no more.
func (r *reader) enqueue(s *segment, step step) (finished bool) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if step.batch != nil {
		for gap := range s.done.gaps(step.events) {
			events := step.batch.Events[gap.from-step.events.from:][:gap.len()]
			l.cache.push(run{s, gap.from, step.batch.Retain(), events, event.SizeOf(events).Bytes})
		}
		step.batch.Release()
		l.wakeTaker.raise()
	}
	if s.loaded = r.scan.at; s.hasUnread() {
		return false
	}
	l.unread = l.unread[1:]
	return true
}

// release closes the file, so that deleting it frees its space.
func (r *reader) release() {
	if r.segment != nil {
		_ = r.file.Close() // It was only read.
		r.segment, r.file = nil, nil
	}
}
