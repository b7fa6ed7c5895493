package queue

import "slices"

// Grow is slices.Grow, but at least doubles a slice that is too small. By the quarters
// that append adds, a slice leaves four times its size as garbage, and that adds to the peak.
func Grow[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, max(n, 2*cap(s)+1-len(s)))
}
