package queue

import (
	"iter"
	"slices"
)

// Mask picks events out of a sequence. It has an element for each.
type Mask []bool

// Runs yields the length of each stretch that is picked, or is not, in order.
func (m Mask) Runs() iter.Seq2[int, bool] {
	return func(yield func(length int, picked bool) bool) {
		for len(m) > 0 {
			length := slices.Index(m, !m[0])
			if length < 0 {
				length = len(m)
			}
			if !yield(length, m[0]) {
				return
			}
			m = m[length:]
		}
	}
}
