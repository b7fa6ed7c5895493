package taildir

import (
	"cmp"
	"slices"

	"flume-agent/internal/format/container"
)

// A container's file interleaves streams, so one stream's events go out while another's is still incomplete.
// A position is therefore how far the lines have been read, and where each stream's waiting text begins.

const (
	// foreign stands for a stream of the lines that are in no container format.
	foreign     = container.Stderr + 1
	streamCount = foreign + 1
)

// spot is where a stream's text begins: in the line at an offset, after some bytes of that line's text.
// An offset below zero counts back from the end of the inherited lines. The zero spot is nowhere.
type spot struct {
	Set    bool  `json:"set,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	Skip   int   `json:"skip,omitempty"`
}

// compare puts nowhere last.
func (s spot) compare(other spot) int {
	switch {
	case s.Set == other.Set:
		return cmp.Or(cmp.Compare(s.Offset, other.Offset), cmp.Compare(s.Skip, other.Skip))
	case s.Set:
		return -1
	}
	return 1
}

type spots [streamCount]spot

// point is a mark before which all has gone into events, except each stream's text from its waiting spot on.
type point struct {
	mark
	Waiting spots `json:"waiting,omitzero"`
}

func (p point) hasWaiting() bool { return p.Waiting != spots{} }

// earliest is the offset of the first line that has not gone into events whole.
func (p point) earliest() int64 {
	offset := p.Offset
	for _, s := range p.Waiting {
		if s.Set {
			offset = min(offset, s.Offset)
		}
	}
	return offset
}

// isPast reports whether reading reaches p after other.
func (p point) isPast(other point) bool {
	return cmp.Or(cmp.Compare(p.Offset, other.Offset), slices.CompareFunc(p.Waiting[:], other.Waiting[:], spot.compare)) > 0
}

// movedTo returns p at another mark, with the text that waits before that one.
func (p point) movedTo(m mark) point {
	for i, s := range p.Waiting {
		if s.Offset >= m.Offset {
			p.Waiting[i] = spot{}
		}
	}
	return point{m, p.Waiting}
}

func (p point) valid() bool {
	return allValid(p.mark) && !slices.ContainsFunc(p.Waiting[:], func(s spot) bool { return s.Skip < 0 || s.Offset > p.Offset })
}
