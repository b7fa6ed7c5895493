package memory

import (
	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

type lease struct {
	channel *Channel
	spans   spans
	size    queue.Size
}

func (l *lease) add(s *span) {
	l.spans.push(s)
	l.size = l.size.Plus(s.size)
}

func (l *lease) Size() queue.Size { return l.size }

func (*lease) AppendRanges(dst flume.Ranges) flume.Ranges { return dst }

func (l *lease) AppendTo(dst []flume.Event) []flume.Event {
	dst = queue.Grow(dst, l.size.Events)
	for s := l.spans.first; s != nil; s = s.next {
		dst = append(dst, s.events()...)
	}
	return dst
}

func (l *lease) Split(picked queue.Mask) queue.Lease {
	c := l.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	all, other := l.spans, &lease{channel: c}
	*l = lease{channel: c}
	for length, isPicked := range picked.Runs() {
		for length > 0 {
			s := all.cut(queue.Size{Events: length, Bytes: all.first.size.Bytes}, true)
			length -= s.size.Events
			if !isPicked {
				l.add(s)
				continue
			}
			other.add(s.copy())
			last := s.settle()
			if !last {
				c.room.Occupy(putCost)
			}
		}
	}
	c.leased.Set(l, l.spans.oldest())
	c.leased.Set(other, other.spans.oldest())
	return other
}

func (l *lease) Commit() {
	c, freed := l.channel, l.size
	c.mu.Lock()
	for l.spans.first != nil {
		last := l.spans.pop().settle()
		if last {
			freed = freed.Plus(putCost)
		}
	}
	c.held -= l.size.Events
	delete(c.leased, l)
	c.mu.Unlock()
	c.room.Free(freed)
}

func (l *lease) Rollback() {
	c := l.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.leased, l)
	c.queue.merge(l.spans)
	c.queued()
}
