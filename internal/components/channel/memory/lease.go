package memory

import (
	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

type lease struct {
	channel *Channel
	spans   spans
	size    event.Size
}

func (l *lease) add(s *span) {
	l.spans.push(s)
	l.size = l.size.Plus(s.size)
}

func (l *lease) Size() event.Size { return l.size }

func (l *lease) AppendTo(dst []event.Event) []event.Event {
	for s := l.spans.first; s != nil; s = s.next {
		dst = append(dst, s.events()...)
	}
	return dst
}

func (l *lease) Split(picked event.Mask) components.Lease {
	c := l.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	all, other := l.spans, &lease{channel: c}
	*l = lease{channel: c}
	for length, isPicked := range picked.Runs() {
		for length > 0 {
			s := all.cut(event.Size{Events: length, Bytes: all.first.size.Bytes}, true)
			length -= s.size.Events
			if !isPicked {
				l.add(s)
				continue
			}
			other.add(s.copy())
			if !s.settle() {
				c.room.Occupy(putCost)
			}
		}
	}
	return other
}

func (l *lease) Commit() {
	c, freed := l.channel, l.size
	c.mu.Lock()
	for l.spans.first != nil {
		if l.spans.pop().settle() {
			freed = freed.Plus(putCost)
		}
	}
	c.held -= l.size.Events
	c.mu.Unlock()
	c.room.Free(freed)
}

func (l *lease) Rollback() {
	c := l.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue.merge(l.spans)
	c.queued()
}
