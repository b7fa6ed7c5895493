package wal

import (
	"context"

	"flume-agent/internal/event"
)

// Lease is events on loan, until one call of Commit or Rollback. Leases end in any order.
type Lease struct {
	log  *Log
	size event.Size
	runs []run
	// inline spares most leases a second allocation.
	inline [2]run
}

// Wait returns when events may be ready for TryTake.
func (l *Log) Wait(ctx context.Context) error {
	select {
	case <-l.wakeTaker:
		return nil
	case <-l.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TryTake leases the oldest events in memory, up to limit but at least one. It returns nil if there are none.
func (l *Log) TryTake(limit event.Size) *Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.cache.runs) == 0 {
		return nil
	}
	lease := &Lease{log: l}
	lease.runs, lease.size = l.cache.take(lease.inline[:0], limit)
	l.announce()
	return lease
}

// announce wakes whoever has work after a change of the cache. Each taker wakes the next.
func (l *Log) announce() {
	if len(l.cache.runs) > 0 {
		l.wakeTaker.raise()
	}
	if len(l.unread) > 0 && l.cache.hasRoom() {
		l.wakeReader.raise()
	}
}

// Size returns the size of the events.
func (e *Lease) Size() event.Size { return e.size }

// AppendTo appends the events to dst. They are valid until the lease ends.
func (e *Lease) AppendTo(dst []event.Event) []event.Event {
	for i := range e.runs {
		dst = append(dst, e.runs[i].events...)
	}
	return dst
}

// Split moves the picked events to a new lease, which has its own copies of them.
func (e *Lease) Split(picked event.Mask) *Lease {
	all, other := e.runs, &Lease{log: e.log}
	e.runs = nil
	for i := range all {
		r := &all[i]
		mask := picked[:len(r.events)]
		picked = picked[len(mask):]
		for length, isPicked := range mask.Runs() {
			part := r.cut(event.SizeOf(r.events[:length]))
			if !isPicked {
				e.runs = append(e.runs, part)
				continue
			}
			copies := event.CopyOf(part.events)
			part.batch.Release()
			part.batch, part.events = copies, copies.Events
			other.runs, other.size = append(other.runs, part), other.size.Plus(part.size())
		}
		r.batch.Release()
	}
	e.size = e.size.Minus(other.size)
	return other
}

// Commit removes the events for good. Once it returns, a kill of the process does not repeat them.
func (e *Lease) Commit() {
	l := e.log
	l.mu.Lock()
	for _, r := range e.runs {
		l.markDone(r.segment, interval{r.first, r.first + len(r.events)})
		r.batch.Release()
	}
	closed := l.closed
	l.mu.Unlock()
	if !closed {
		l.recordProgress()
	}
	l.removed(e.size.Events)
}

// Rollback returns the events to their place in the queue.
func (e *Lease) Rollback() {
	l := e.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cache.restore(e.runs); l.closed {
		l.cache.drop()
	}
	l.announce()
}
