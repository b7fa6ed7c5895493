package expect

import (
	"testing"
	"time"
)

// Linear fails the test unless work takes time in step with the size of its input, up to 16 MiB.
// Its bounds leave room for a busy machine and for caches, and still catch a cost that grows with the square.
func Linear(t testing.TB, input func(size int) string, work func(string)) {
	t.Helper()
	const small, factor, slack = 256 << 10, 64, 10
	timed := func(size int) time.Duration {
		text := input(size)
		began := time.Now()
		work(text)
		return time.Since(began)
	}
	short, long := timed(small), timed(small*factor)
	if long > short*factor*slack+5*time.Second {
		t.Fatalf("%d times the input took %v in place of %v", factor, long, short)
	}
}
