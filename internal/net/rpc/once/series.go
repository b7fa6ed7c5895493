package once

import (
	"slices"

	"flume-agent/flume"
)

// fullSlot is the number of spans from which a slot takes no further call.
const fullSlot = 16

// slot is one of a series' cursors. A call takes a slot for itself, and puts its own spans together with those
// that the slot had. So a cursor is small, claims no other call that may yet fail, and is overwritten by none.
type slot struct {
	id    uint64
	spans spans
}

// flight is a call that the channels may yet accept.
type flight struct {
	series *series
	stamp  Stamp
	// slot is as it was before the call, and claim is what the call's cursor says.
	slot  slot
	claim Stamp
	// offered is closed when the offer has returned. If that left it undecided, receipt is set.
	offered chan struct{}
	receipt flume.Receipt
}

// news returns a channel that is closed when the flight is worth another look.
func (f *flight) news() <-chan struct{} {
	if f.receipt != nil {
		return f.receipt.Accepted()
	}
	return f.offered
}

// series is what a receiver knows of the events of one series.
type series struct {
	id uint64
	// had is the events that the channels have accepted. It may have forgotten those below lowMark.
	had     spans
	lowMark uint64
	// Each slot is open, full or in a flight. The latest come last.
	open, full []slot
	flights    []*flight
	// size counts the spans of the open and full slots, which are at least as many as those of had.
	size int
}

// inFlight returns a flight that has some of these events, or nil.
func (s *series) inFlight(events spans) *flight {
	for _, f := range s.flights {
		if f.stamp.spans.overlaps(events) {
			return f
		}
	}
	return nil
}

// start begins the flight of a call, in an open slot or else in a new one with this id.
func (s *series) start(stamp Stamp, newID uint64) *flight {
	f := &flight{series: s, stamp: stamp, slot: slot{id: newID}, offered: make(chan struct{})}
	if last := len(s.open) - 1; last >= 0 {
		f.slot, s.open = s.open[last], s.open[:last]
		s.size -= len(f.slot.spans)
	}
	// Widening joins the spans between which concurrent calls have since arrived.
	f.claim = Stamp{series: s.id, lowMark: max(s.lowMark, stamp.lowMark), spans: s.had.widen(f.slot.spans).add(stamp.spans)}
	s.flights = append(s.flights, f)
	return f
}

// end ends a flight, and frees its slot.
func (s *series) end(f *flight, accepted bool) {
	s.flights = shrink(slices.DeleteFunc(s.flights, func(other *flight) bool { return other == f }))
	switch {
	case accepted:
		s.store(slot{f.slot.id, f.claim.spans}, f.claim.lowMark)
	case len(f.slot.spans) > 0:
		s.file(f.slot)
	}
}

// store takes in a cursor that the channels have.
func (s *series) store(stored slot, lowMark uint64) {
	s.had = s.had.add(stored.spans)
	s.file(stored)
	if lowMark > s.lowMark {
		s.raise(lowMark)
	}
}

func (s *series) file(free slot) {
	if len(free.spans) < fullSlot {
		s.open = append(s.open, free)
	} else {
		s.full = append(s.full, free)
	}
	s.size += len(free.spans)
}

// raise forgets the spans and slots that lie wholly below a new low mark.
func (s *series) raise(lowMark uint64) {
	s.lowMark = lowMark
	s.had = shrink(slices.DeleteFunc(s.had, func(x span) bool { return x.to <= lowMark }))
	obsolete := func(old slot) bool {
		if old.spans.end() > lowMark {
			return false
		}
		s.size -= len(old.spans)
		return true
	}
	s.open, s.full = shrink(slices.DeleteFunc(s.open, obsolete)), shrink(slices.DeleteFunc(s.full, obsolete))
}

// trim forgets full slots until the size is within limit. It takes them from the middle, since the
// events most likely to come again are the latest, and the oldest, which hold the low mark back.
func (s *series) trim(limit int) {
	for s.size > limit && len(s.full) > 0 {
		middle := len(s.full) / 2
		s.had, s.size = s.had.drop(s.full[middle].spans), s.size-len(s.full[middle].spans)
		s.full = slices.Delete(s.full, middle, middle+1)
	}
}

func (s *series) slots() int { return len(s.open) + len(s.full) + len(s.flights) }

// shrink lets go of the room that a list needed when it was much longer.
func shrink[S ~[]E, E any](list S) S {
	if cap(list) > 4*len(list)+4 {
		return append(S(nil), list...)
	}
	return list
}
