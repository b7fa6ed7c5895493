// Package expect holds the assertions that tests share.
package expect

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

// Equal fails the test unless the slices are equal.
func Equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

// NoError fails the test on the first of errs that is not nil.
func NoError(t testing.TB, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

// Error fails the test unless there is an error, and its message has each of the phrases.
func Error(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Fatalf("got %v, want an error with %q", err, phrases)
	}
}

// Patience is how long a test waits for what must happen. It is long, since machines are busy.
const Patience = time.Minute

// Eventually waits until done returns true, for tests whose real I/O rules out fake time.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
