package once

import (
	"container/list"
	"slices"
	"sync"

	"flume-agent/flume"
)

// limits bounds a memory.
type limits struct{ series, spans, spansOfSeries int }

var defaultLimits = limits{series: 1 << 15, spans: 1 << 18, spansOfSeries: 1 << 16}

// memory is what a source knows of its senders. Each instance of the source hands it to the next.
type memory struct {
	mu     sync.Mutex
	limits limits
	series map[uint64]*list.Element
	// recent holds each *series, with the latest to have called at the front.
	recent list.List
	// size and slots are the sums over the series.
	size, slots int
	nextSlot    uint64
	// dropped counts the slots that are gone, and whose cursors the channels have not been told to forget.
	dropped int
}

func newMemory() *memory {
	return &memory{limits: defaultLimits, series: map[uint64]*list.Element{}, nextSlot: 1}
}

// admission is what is to become of a call.
type admission struct {
	// wait is set if the call must first wait for another.
	wait <-chan struct{}
	// fresh is the events that the channels lack. If there are any, their flight has begun.
	fresh  spans
	flight *flight
}

func (m *memory) admit(stamp Stamp) (admission, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.touch(stamp.series)
	m.endDecided(s)
	if first := s.inFlight(stamp.spans); first != nil {
		return admission{wait: first.news()}, nil
	}
	a := admission{fresh: stamp.spans.without(s.had)}
	if len(a.fresh) == 0 {
		return a, nil
	}
	if a.fresh[0].from < s.lowMark {
		if !stamp.confirmed {
			return admission{}, ErrStale
		}
		s.lowMark = stamp.lowMark // The sender has gone back, and its next calls need no confirming.
	}
	m.change(s, func() { a.flight = s.start(stamp, m.nextSlot) })
	m.nextSlot = max(m.nextSlot, a.flight.slot.id+1)
	return a, nil
}

// offered ends a flight, unless its offer is undecided and so has a receipt.
func (m *memory) offered(f *flight, accepted bool, undecided flume.Receipt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer close(f.offered)
	if f.receipt = undecided; undecided == nil {
		m.change(f.series, func() { f.series.end(f, accepted) })
	}
}

// endDecided ends the flights whose receipts have spoken. Looking only when
// it matters takes no goroutine, which would have to outlive the source.
func (m *memory) endDecided(s *series) {
	for _, f := range slices.Clone(s.flights) {
		if f.receipt == nil {
			continue
		}
		select {
		case <-f.receipt.Accepted():
			m.change(s, func() { s.end(f, f.receipt.Err() == nil) })
		default:
		}
	}
}

// touch returns a series, which it makes the most recent.
func (m *memory) touch(id uint64) *series {
	if m.series[id] == nil {
		m.series[id] = m.recent.PushFront(&series{id: id})
	}
	m.recent.MoveToFront(m.series[id])
	return seriesAt(m.series[id])
}

func seriesAt(e *list.Element) *series {
	s, _ := e.Value.(*series)
	return s
}

// change has edit change a series, and keeps the sums and the limits.
func (m *memory) change(s *series, edit func()) {
	size, slots := s.size, s.slots()
	edit()
	if e := m.series[s.id]; e == nil || seriesAt(e) != s {
		m.dropped++ // The series was forgotten during a flight, which may have stored a cursor since.
		return
	}
	s.trim(m.limits.spansOfSeries)
	m.count(s.size-size, s.slots()-slots)
	for len(m.series) > m.limits.series || m.size > m.limits.spans {
		oldest := seriesAt(m.recent.Back())
		m.recent.Remove(m.recent.Back())
		delete(m.series, oldest.id)
		m.count(-oldest.size, -oldest.slots())
	}
}

func (m *memory) count(size, slots int) {
	m.size, m.slots, m.dropped = m.size+size, m.slots+slots, m.dropped+max(-slots, 0)
}
