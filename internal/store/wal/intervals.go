package wal

import (
	"iter"
	"slices"
	"sort"
)

// interval is the events numbered from from, up to but not including to.
type interval struct{ from, to int }

func (i interval) len() int { return i.to - i.from }

// within returns the events that are in bounds too. If there are none, its len may be negative.
func (i interval) within(bounds interval) interval {
	return interval{max(i.from, bounds.from), min(i.to, bounds.to)}
}

// intervals is a set of events: in order, and none touching the next.
type intervals []interval

// search returns the index of the first interval that ends after event.
func (s intervals) search(event int) int {
	return sort.Search(len(s), func(i int) bool { return s[i].to > event })
}

func (s *intervals) add(added interval) {
	if added.len() <= 0 {
		return
	}
	set := *s
	start := set.search(added.from - 1)
	end := start
	for ; end < len(set) && set[end].from <= added.to; end++ {
		added = interval{min(added.from, set[end].from), max(added.to, set[end].to)}
	}
	if spare := end - start - 1; spare >= 0 && start < len(set)-end {
		// A filtered replay leaves many holes, which are then filled from the front. So move the shorter side.
		if spare > 0 {
			copy(set[spare:], set[:start])
		}
		set[end-1], *s = added, set[spare:]
		return
	}
	*s = slices.Replace(set, start, end, added)
}

// remove takes out events that are all in the set.
func (s *intervals) remove(removed interval) {
	i := s.search(removed.from)
	around := (*s)[i]
	*s = slices.Delete(*s, i, i+1)
	s.add(interval{around.from, removed.from})
	s.add(interval{removed.to, around.to})
}

// gaps yields the parts of within that are not in the set.
func (s intervals) gaps(within interval) iter.Seq[interval] {
	return func(yield func(interval) bool) {
		for _, have := range s[s.search(within.from):] {
			if have.from >= within.to {
				break
			}
			if gap := (interval{within.from, have.from}); gap.len() > 0 && !yield(gap) {
				return
			}
			within.from = have.to
		}
		if within.len() > 0 {
			yield(within)
		}
	}
}

// covers reports whether all of within is in the set.
func (s intervals) covers(within interval) bool {
	i := s.search(within.from)
	return within.len() <= 0 || i < len(s) && s[i].from <= within.from && within.to <= s[i].to
}

// lacks counts the events of within that are not in the set.
func (s intervals) lacks(within interval) int {
	n := 0
	for gap := range s.gaps(within) {
		n += gap.len()
	}
	return n
}
