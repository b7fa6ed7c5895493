package kafka

import (
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// lease is void for a partition that has gone: a commit then moves no offset, and a rollback returns nothing.
type lease struct {
	takeSide *takeSide
	spans    []span
	size     queue.Size
}

func (l *lease) Size() queue.Size { return l.size }

func (*lease) AppendRanges(dst flume.Ranges) flume.Ranges { return dst }

func (l *lease) AppendTo(dst []flume.Event) []flume.Event {
	for _, s := range l.spans {
		dst = append(dst, s.events...)
	}
	return dst
}

// Split cannot free the others' positions: a partition's offset waits for its oldest event.
func (l *lease) Split(picked queue.Mask) queue.Lease {
	all, other := l.spans, &lease{takeSide: l.takeSide}
	l.spans = nil
	for _, s := range all {
		mask := picked[:len(s.events)]
		picked = picked[len(mask):]
		for length, isPicked := range mask.Runs() {
			part := span{s.from, s.batch, s.events[:length], s.after[:length], s.putAt, s.pendingCommit}
			s.events, s.after = s.events[length:], s.after[length:]
			if !isPicked {
				s.batch.Retain()
				l.spans = append(l.spans, part)
				continue
			}
			part.batch = queue.CopyOf(part.events)
			part.events = part.batch.Events
			other.spans, other.size = append(other.spans, part), other.size.Plus(queue.SizeOf(part.events))
		}
		s.batch.Release()
	}
	l.size = l.size.Minus(other.size)
	l.track(oldest(l.spans))
	other.track(oldest(other.spans))
	return other
}

func (l *lease) track(oldest queue.PutTime) {
	l.takeSide.mu.Lock()
	defer l.takeSide.mu.Unlock()
	l.takeSide.leased.Set(l, oldest)
}

func (l *lease) Commit() {
	l.track(0)
	for _, s := range l.spans {
		left := s.pendingCommit.events.Add(-int64(len(s.events)))
		if left == 0 {
			s.pendingCommit.receipt.Seal()
		}
		s.batch.Release()
	}
}

func (l *lease) Rollback() {
	in := l.takeSide
	in.rollbacks.Add(int64(l.size.Events))
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.leased, l)
	in.rolledBack, in.queued = slices.Insert(in.rolledBack, 0, l.spans...), in.queued.Plus(l.size)
	in.announce()
}
