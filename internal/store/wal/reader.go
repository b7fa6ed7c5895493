package wal

import (
	"cmp"
	"os"
	"slices"

	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// reader is the goroutine that refills the cache from disk.
type reader struct {
	log *Log

	// segment is the one whose file it uses, or nil.
	segment *segment
	scan    scanner
	// evictions is the log's count of them when the current read began.
	evictions int
}

func (r *reader) run() {
	l := r.log
	for l.running.Err() == nil {
		more, err := r.loadRecord()
		switch {
		case err != nil:
			l.report.failed(l.report.takeErrors, "cannot read queued events; trying again", err)
			r.release()
			routine.Sleep(l.running, maxRetryDelay)
		case !more:
			select {
			case <-l.wakeReader:
			case <-l.running.Done():
			}
		}
	}
}

// loadRecord takes one step towards a full cache, if one is due. Synced records never change, so the read needs no lock.
func (r *reader) loadRecord() (more bool, err error) {
	s := r.due()
	if s == nil {
		return false, nil
	}
	if r.segment != s {
		return true, r.open(s)
	}
	step, err := r.scan.next(r.wanted)
	if err == nil && step.damaged() {
		err = r.loseDamaged(step)
	}
	if err == nil {
		finished := r.enqueue(step)
		if finished {
			r.release()
		}
	}
	if step.batch != nil {
		step.batch.Release()
	}
	return true, err
}

// due returns the segment to read from, or nil, and sets the scanner to its next record.
func (r *reader) due() *segment {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unread) == 0 || !l.cache.hasRoom() {
		return nil
	}
	s := l.unread[0]
	r.scan.at, r.scan.end, r.evictions = s.next, s.end, l.evictions
	return s
}

func (r *reader) wanted(events interval) bool {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return !r.segment.loaded.covers(events)
}

// open shares the segment's file if that is open, since it then outlives a deletion.
func (r *reader) open(s *segment) error {
	l := r.log
	r.release()
	l.checking.Lock()
	defer l.checking.Unlock()
	var f file
	var writtenOff bool
	l.locked(func() {
		if !s.hasUnread() {
			l.dropUnread(s) // Its file may be gone with its last event.
			writtenOff = true
			return
		}
		f = s.file
		if f != nil {
			s.users++
		}
		writtenOff = f == nil && s.deleted
	})
	if writtenOff {
		return nil
	}
	if f == nil {
		opened, id, err := openWithID(l.fs, s.path, os.O_RDONLY)
		if isDeleted(err) {
			l.loseUncached(s)
			return nil
		} else if err != nil {
			return err
		}
		f = opened
		l.locked(func() { s.file, s.id, s.users = f, id, 1 })
	}
	r.segment, r.scan.file, r.scan.key, r.scan.window = s, f, s.key(), r.scan.window[:0]
	return nil
}

// loseDamaged keeps the evidence first, since a segment with nothing left to deliver is deleted.
func (r *reader) loseDamaged(step step) error {
	l, s := r.log, r.segment
	var lost []entry
	damage := step.damage(s.path, nil)
	l.locked(func() {
		damage.Events = s.loaded.lacks(step.lost)
		for gap := range s.loaded.gaps(step.lost) {
			lost = append(lost, entry{s.key(), gap})
		}
	})
	if damage.Events == 0 && step.offset <= s.lastDamage {
		return nil // It is read again after an eviction.
	}
	if err := l.quarantine(damage); err != nil {
		return err
	}
	s.lastDamage = max(s.lastDamage, step.offset)
	l.record(lost...)
	l.locked(func() {
		for _, e := range lost {
			s.loaded.add(e.interval)
			l.markDone(s, e.interval)
		}
	})
	l.removed(damage.Events)
	return nil
}

// enqueue caches the step's events that are not in memory or done, and reports whether the segment has no more.
func (r *reader) enqueue(step step) (finished bool) {
	l, s := r.log, r.segment
	l.mu.Lock()
	defer l.mu.Unlock()
	// After an eviction, older events are due first.
	if r.evictions == l.evictions {
		r.cacheEvents(step)
		// A step over damage may have passed events that have left memory since.
		if s.loaded.covers(interval{step.lost.from, step.events.to}) {
			s.next = r.scan.at
		}
	}
	if s.hasUnread() {
		return false
	}
	l.dropUnread(s)
	return true
}

func (r *reader) cacheEvents(step step) {
	l, s := r.log, r.segment
	if step.batch == nil {
		return
	}
	// A few events must not keep a whole record in memory, which the cache would not count.
	sparse := 2*s.loaded.lacks(step.events) < step.events.len()
	record := position{step.offset + step.skipped, step.events.from}
	for gap := range s.loaded.gaps(step.events) {
		events := step.batch.Events[gap.from-step.events.from:][:gap.len()]
		loaded := run{s, record, gap.from, step.batch.Retain(), events, queue.SizeOf(events).Bytes, cmp.Or(queue.PutTime(step.putAt), l.opened)}
		if sparse {
			loaded.detach()
		}
		l.cache.push(loaded)
	}
	s.loaded.add(step.events)
	l.wakeTaker.Send()
}

// dropUnread takes a segment off the reader's list. The caller holds l.mu.
func (l *Log) dropUnread(s *segment) {
	if i := slices.Index(l.unread, s); i == 0 {
		l.unread = l.unread[1:]
	} else if i > 0 {
		l.unread = slices.Delete(l.unread, i, i+1)
	}
}

// release lets go of the file, so that deleting it frees its space.
func (r *reader) release() {
	if s := r.segment; s != nil {
		r.segment = nil
		r.log.release(s)
	}
}
