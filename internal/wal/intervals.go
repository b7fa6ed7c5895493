package wal

import (
	"iter"
	"slices"
)

// interval is the events numbered from from, up to but not including to.
type interval struct{ from, to int }

func (i interval) len() int { return i.to - i.from }

// intervals is a set of events: in order, and none touching the next.
type intervals []interval

func (s *intervals) add(added interval) {
	if added.len() <= 0 {
		return
	}
	set, start := *s, 0
	for start < len(set) && set[start].to < added.from {
		start++
	}
	end := start
	for ; end < len(set) && set[end].from <= added.to; end++ {
		added = interval{min(added.from, set[end].from), max(added.to, set[end].to)}
	}
	*s = slices.Replace(set, start, end, added)
}

// gaps yields the parts of within that are not in the set.
func (s intervals) gaps(within interval) iter.Seq[interval] {
	return func(yield func(interval) bool) {
		for _, have := range s {
			if gap := (interval{within.from, min(have.from, within.to)}); gap.len() > 0 && !yield(gap) {
				return
			}
			within.from = max(within.from, have.to)
		}
		if within.len() > 0 {
			yield(within)
		}
	}
}

// lacks counts the events of within that are not in the set.
func (s intervals) lacks(within interval) int {
	n := 0
	for gap := range s.gaps(within) {
		n += gap.len()
	}
	return n
}
