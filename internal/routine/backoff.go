package routine

import "time"

// Backoff is a wait that doubles with each failure in a row.
type Backoff struct{ First, Max time.Duration }

// After returns the wait after that many failures, counting from 1.
func (b Backoff) After(failures int) time.Duration {
	wait := b.First
	for i := 1; i < failures && wait < b.Max; i++ {
		wait *= 2
	}
	return min(wait, b.Max)
}
