package kafka

import (
	"slices"

	"flume-agent/internal/event"
)

// lease is void for a partition that has gone: a commit then moves no offset, and a rollback returns nothing.
type lease struct {
	inbox *inbox
	spans []span
	size  event.Size
}

func (l *lease) Size() event.Size { return l.size }

func (l *lease) AppendTo(dst []event.Event) []event.Event {
	for _, s := range l.spans {
		dst = append(dst, s.events...)
	}
	return dst
}

func (l *lease) Commit() {
	for _, s := range l.spans {
		if s.loan.events.Add(-int64(len(s.events))) == 0 {
			s.loan.receipt.Seal()
		}
		s.batch.Release()
	}
}

func (l *lease) Rollback() {
	in := l.inbox
	in.rollbacks.Add(int64(l.size.Events))
	in.mu.Lock()
	defer in.mu.Unlock()
	in.returned, in.queued = slices.Insert(in.returned, 0, l.spans...), in.queued.Plus(l.size)
	in.announce()
}
