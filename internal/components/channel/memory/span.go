package memory

import (
	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

// entry is one put. Its events may be spread over the queue and several leases.
type entry struct {
	put      components.Put
	sequence uint64
	open     int
	lost     error
	whole    span
}

// span is a run of one entry's events.
type span struct {
	entry *entry
	start int
	size  event.Size
	next  *span
}

func (s *span) events() []event.Event {
	return s.entry.put.Batch.Events[s.start : s.start+s.size.Events]
}

func (s *span) before(other *span) bool {
	if s.entry == other.entry {
		return s.start < other.start
	}
	return s.entry.sequence < other.entry.sequence
}

// settle ends the span, as delivered if lost is nil. The last span of an entry settles its put.
func (s *span) settle(lost error) {
	e := s.entry
	if lost != nil {
		e.lost = lost
	}
	if e.open -= s.size.Events; e.open > 0 {
		return
	}
	if e.lost == nil {
		e.put.Safe()
	} else {
		e.put.Abandon(e.lost)
	}
	e.put.Batch.Release()
}

// spans is a list in the order of the puts.
type spans struct{ first, last *span }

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
	if l.first, s.next = s.next, nil; l.first == nil {
		l.last = nil
	}
	return s
}

// cut removes as much of the first span as is within limit, or nil if that is nothing.
func (l *spans) cut(limit event.Size, atLeastOne bool) *span {
	rest := l.first
	size := rest.size
	if !size.Within(limit) {
		size = event.Fit(rest.events(), limit)
	}
	if size.Events == 0 && atLeastOne {
		size = event.SizeOf(rest.events()[:1])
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

// restore puts a span back in its place, which is at or near the front.
func (l *spans) restore(s *span) {
	link := &l.first
	for *link != nil && (*link).before(s) {
		link = &(*link).next
	}
	if s.next, *link = *link, s; s.next == nil {
		l.last = s
	}
}
