package wal

import (
	"time"
)

const (
	minRetryDelay = 10 * time.Millisecond
	maxRetryDelay = time.Second
	// tidyBytes is the size from which a delivered segment is worth the cost of starting another.
	tidyBytes = 64 << 10
)

// writer is the goroutine that stores puts. Those that arrive during one sync share the next.
type writer struct {
	*Log
	out *appender
}

func (w writer) run() {
	var group []put
	for running := true; running; {
		select {
		case <-w.wakeWriter:
		case <-w.tidy:
			w.closeIfDelivered()
		case <-w.closing:
			running = false
		}
		w.mu.Lock()
		group, w.waiting = w.waiting, group[:0]
		w.mu.Unlock()
		w.storeAll(group)
		clear(group)
	}
	w.closeSegment(false)
}

// storeAll settles every put. It tries until it succeeds or the log closes.
func (w writer) storeAll(puts []put) {
	for delay := minRetryDelay; len(puts) > 0; {
		w.mu.Lock()
		limits := w.limits
		w.mu.Unlock()
		records, err := w.out.store(puts, limits)
		w.publish(records, err)
		for ; len(puts) > 0 && puts[0].stored == puts[0].size.Events; puts = puts[1:] {
			puts[0].finish(nil)
		}
		if err != nil || w.out.full {
			w.closeSegment(err != nil)
		}
		if err == nil {
			continue
		}
		w.report.failed(w.report.putErrors, "cannot store events; trying again", err)
		if !w.pause(delay) {
			for i := range puts {
				puts[i].finish(ErrClosed)
			}
			return
		}
		delay = min(2*delay, maxRetryDelay)
	}
}

// pause waits, and returns false if the log closes first.
func (l *Log) pause(delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-l.closing:
		return false
	}
}

// publish offers synced records to takers: as they are while the cache has
// room and nothing older is on disk alone, and otherwise through the reader.
func (w writer) publish(records []record, failure error) {
	if len(records) > 0 {
		w.report.syncs.Add(1)
	}
	s := w.out.segment
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = failure
	for _, r := range records {
		p := r.put
		if len(w.unread) == 0 && w.cache.hasRoom() {
			w.cache.push(run{s, s.end.event, p.batch.Retain(), p.batch.Events[p.stored:][:r.size.Events], r.size.Bytes})
			s.loaded = r.end
		} else if !s.hasUnread() {
			w.unread = append(w.unread, s)
		}
		s.end = r.end
		p.stored += r.size.Events
		w.unsynced = w.unsynced.Minus(r.size)
	}
	w.announce()
}

// closeIfDelivered gives back the space of a segment that is delivered but not full.
func (w writer) closeIfDelivered() {
	s := w.out.segment
	if s == nil {
		return
	}
	w.mu.Lock()
	delivered := s.queued() == 0
	w.mu.Unlock()
	if delivered && (w.out.synced.offset >= tidyBytes || w.starved.Load()) {
		w.closeSegment(false)
	}
}

func (w writer) closeSegment(failed bool) {
	s := w.out.segment
	if s == nil {
		return
	}
	w.report.upkeep("cannot seal a segment", w.out.close(failed))
	w.mu.Lock()
	defer w.mu.Unlock()
	s.closed = true
	if s.end.event == 0 {
		w.begun = append(w.begun, s)
	}
	if s.spent() {
		w.wakeKeeper.raise()
	}
}
