package memory

import (
	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// entry is one put. Its events may be spread over the queue and several leases.
type entry struct {
	put queue.Put
	// sequence numbers the puts. A copy of part of one keeps its number, and has its offset there.
	sequence uint64
	offset   int
	open     int
	whole    span
}

func newEntry(put queue.Put) *entry {
	e := &entry{put: put, open: put.Size.Events}
	e.whole = span{entry: e, size: put.Size}
	return e
}

// span is a run of one entry's events.
type span struct {
	entry *entry
	start int
	size  queue.Size
	next  *span
}

func (s *span) events() []flume.Event {
	return s.entry.put.Batch.Events[s.start : s.start+s.size.Events]
}

func (s *span) before(other *span) bool {
	if s.entry.sequence == other.entry.sequence {
		return s.entry.offset+s.start < other.entry.offset+other.start
	}
	return s.entry.sequence < other.entry.sequence
}

// settle ends the span, and reports whether it was the last of its entry, whose put is then safe.
func (s *span) settle() (last bool) {
	e := s.entry
	e.open -= s.size.Events
	if e.open > 0 {
		return false
	}
	e.put.Safe()
	e.put.Batch.Release()
	return true
}

// copy returns a span of the same events in an entry of their own.
func (s *span) copy() *span {
	e := newEntry(s.entry.put.Part(queue.CopyOf(s.events()), s.size))
	e.sequence, e.offset = s.entry.sequence, s.entry.offset+s.start
	return &e.whole
}

// abandon ends the span, and gives its events back to the agent.
func (s *span) abandon() {
	if s.size != s.entry.put.Size {
		whole := s.copy()
		s.settle()
		s = whole
	}
	s.entry.put.Abandon()
}

// spans is a list in the order of the puts.
type spans struct{ first, last *span }

func (l *spans) oldest() queue.PutTime {
	if l.first == nil {
		return 0
	}
	return l.first.entry.put.At
}

func (l *spans) push(s *span) {
	if l.first == nil {
		l.first = s
	} else {
		l.last.next = s
	}
	l.last = s
}

func (l *spans) pop() *span {
	s := l.first
	l.first, s.next = s.next, nil
	if l.first == nil {
		l.last = nil
	}
	return s
}

// cut removes as much of the first span as is within limit, or nil if that is nothing.
func (l *spans) cut(limit queue.Size, atLeastOne bool) *span {
	rest := l.first
	size := rest.size
	if !size.Within(limit) {
		size = queue.Fit(rest.events(), limit)
	}
	if size.Events == 0 && atLeastOne {
		size = queue.SizeOf(rest.events()[:1])
	}
	switch size.Events {
	case 0:
		return nil
	case rest.size.Events:
		return l.pop()
	}
	front := &span{entry: rest.entry, start: rest.start, size: size}
	rest.start, rest.size = rest.start+size.Events, rest.size.Minus(size)
	return front
}

// merge puts spans back in their places, which are at or near the front.
func (l *spans) merge(back spans) {
	link := &l.first
	for back.first != nil {
		s := back.pop()
		for *link != nil && (*link).before(s) {
			link = &(*link).next
		}
		s.next, *link = *link, s
		if s.next == nil {
			l.last = s
		}
	}
}
