package wal

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// Lease is events that have been taken, until one call of Commit or Rollback. Leases end in any order.
type Lease struct {
	log  *Log
	size queue.Size
	runs []run
	// inline spares most leases a second allocation.
	inline [2]run
}

// Wait returns when events may be ready for TryTake.
func (l *Log) Wait(ctx context.Context) error {
	select {
	case <-l.wakeTaker:
		return nil
	case <-l.running.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TryTake leases the oldest events in memory, up to limit but at least one. It returns nil if there are none.
func (l *Log) TryTake(limit queue.Size) *Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.cache.runs) == 0 || l.takesEnded {
		return nil
	}
	lease := &Lease{log: l}
	lease.runs, lease.size = l.cache.take(lease.inline[:0], limit)
	l.lastTaken = oldestPut(lease.runs)
	l.leased.Set(lease, l.lastTaken)
	l.announce()
	return lease
}

// announce wakes whoever has work after a change of the cache. Each taker wakes the next.
func (l *Log) announce() {
	if len(l.cache.runs) > 0 {
		l.wakeTaker.Send()
	}
	if len(l.unread) > 0 && l.cache.hasRoom() {
		l.wakeReader.Send()
	}
}

// Size returns the size of the events.
func (e *Lease) Size() queue.Size { return e.size }

// AppendTo appends the events to dst. They are valid until the lease ends.
func (e *Lease) AppendTo(dst []flume.Event) []flume.Event {
	dst = queue.Grow(dst, e.Size().Events)
	for i := range e.runs {
		dst = append(dst, e.runs[i].events...)
	}
	return dst
}

// Split moves the picked events to a new lease, which has its own copies of them.
func (e *Lease) Split(picked queue.Mask) *Lease {
	all, other := e.runs, &Lease{log: e.log}
	e.runs = nil
	for i := range all {
		r := &all[i]
		mask := picked[:len(r.events)]
		picked = picked[len(mask):]
		for length, isPicked := range mask.Runs() {
			part := r.cut(queue.SizeOf(r.events[:length]))
			if !isPicked {
				e.runs = append(e.runs, part)
				continue
			}
			part.detach()
			other.runs, other.size = append(other.runs, part), other.size.Plus(part.size())
		}
		r.batch.Release()
	}
	e.size = e.size.Minus(other.size)
	e.log.locked(func() {
		e.log.leased.Set(e, oldestPut(e.runs))
		e.log.leased.Set(other, oldestPut(other.runs))
	})
	return other
}

// Commit removes the events for good. Once it returns, a kill of the process does not repeat them.
// After Close it is too late for that, and the next start repeats them.
func (e *Lease) Commit() {
	l := e.log
	entries := make([]entry, 0, 8)
	for _, r := range e.runs {
		last := len(entries) - 1
		if last >= 0 && entries[last].key == r.segment.key() && entries[last].to == r.first {
			entries[last].to += len(r.events)
		} else {
			entries = append(entries, entry{r.segment.key(), r.interval()})
		}
	}
	l.record(entries...)
	l.locked(func() {
		delete(l.leased, e)
		for _, r := range e.runs {
			l.markDone(r.segment, r.interval())
			r.batch.Release()
		}
	})
	l.removed(e.size.Events)
}

// Rollback returns the events to their place in the queue. After Close, those of a deleted file have none.
func (e *Lease) Rollback() {
	l := e.log
	var lost []run
	l.locked(func() {
		delete(l.leased, e)
		if !l.takesEnded {
			l.cache.restore(e.runs)
			l.evict()
			l.announce()
			return
		}
		for _, r := range e.runs {
			r.batch.Release()
			if r.segment.deleted {
				lost = append(lost, r)
			}
		}
	})
	for _, r := range lost {
		l.loseDeleted(r.segment, len(r.events))
	}
}

// evict leaves the newest cached events to the reader, while the cache is past its
// bound or they would overtake events that were evicted before. The caller holds l.mu.
func (l *Log) evict() {
	for len(l.cache.runs) > 0 {
		newest := l.cache.runs[len(l.cache.runs)-1]
		s := newest.segment
		inOrder := len(l.unread) == 0 || s.compare(l.unread[0]) < 0 || s == l.unread[0] && s.loaded.covers(interval{0, newest.first})
		fits := l.cache.bytes() <= maxCacheBytes || len(l.cache.runs) == 1
		if inOrder && fits || s.onlyInMemory() {
			return
		}
		l.unload(s, newest.record, newest.interval())
		l.cache.dropNewest()
	}
}
