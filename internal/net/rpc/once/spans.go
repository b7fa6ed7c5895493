package once

import (
	"slices"
	"sort"
)

// span is the numbers from one up to, but not including, another.
type span struct{ from, to uint64 }

// spans is a set of numbers, as spans that rise and do not overlap.
type spans []span

func (s spans) count() (n uint64) {
	for _, x := range s {
		n += x.to - x.from
	}
	return n
}

// end returns a number that all of the set is below.
func (s spans) end() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].to
}

// find returns the bounds of the spans that overlap x. If none does, both are the place where x belongs.
func (s spans) find(x span) (i, j int) {
	i = sort.Search(len(s), func(i int) bool { return s[i].to > x.from })
	j = sort.Search(len(s), func(j int) bool { return s[j].from >= x.to })
	return i, j
}

func (s spans) overlaps(other spans) bool {
	return slices.ContainsFunc(other, func(x span) bool {
		i, j := s.find(x)
		return i < j
	})
}

// add returns the union, in which spans that meet are joined. It changes s.
func (s spans) add(other spans) spans {
	for _, x := range other {
		i, j := s.find(x)
		if i > 0 && s[i-1].to == x.from {
			i--
		}
		if j < len(s) && s[j].from == x.to {
			j++
		}
		if i < j {
			x = span{min(x.from, s[i].from), max(x.to, s[j-1].to)}
		}
		s = slices.Replace(s, i, j, x)
	}
	return s
}

// without returns the numbers that other lacks.
func (s spans) without(other spans) (rest spans) {
	for _, x := range s {
		i, j := other.find(x)
		for _, hole := range other[i:j] {
			if x.from < hole.from {
				rest = append(rest, span{x.from, hole.from})
			}
			x.from = hole.to
		}
		if x.from < x.to {
			rest = append(rest, x)
		}
	}
	return rest
}

// widen returns, for each span of part, the span of s that it lies in, if there is one.
func (s spans) widen(part spans) (wide spans) {
	for _, x := range part {
		if i, j := s.find(x); i < j {
			wide = wide.add(s[i : i+1])
		}
	}
	return wide
}

// drop returns the spans that do not overlap other. It changes s.
func (s spans) drop(other spans) spans {
	for _, x := range other {
		i, j := s.find(x)
		s = slices.Delete(s, i, j)
	}
	return s
}
