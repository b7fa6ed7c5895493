package componenttest

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"flume-agent/internal/event"
)

// Event returns an event with that body, and headers given as key, value, key, value.
func Event(body string, pairs ...string) event.Event {
	e := event.Event{Body: []byte(body)}
	for pair := range slices.Chunk(pairs, 2) {
		e.Headers = append(e.Headers, event.Header{Key: pair[0], Value: pair[1]})
	}
	return e
}

// Batch returns a batch that owns copies of events.
func Batch(events ...event.Event) *event.Batch {
	batch := event.NewBatch(len(events))
	for _, e := range events {
		batch.Add(append(batch.NewHeaders(len(e.Headers)), e.Headers...), batch.Copy(e.Body))
	}
	return batch
}

// Clone copies events out of recycled memory.
func Clone(events []event.Event) []event.Event {
	clones := make([]event.Event, len(events))
	for i, e := range events {
		clones[i] = event.Event{Headers: slices.Clone(e.Headers), Body: slices.Clone(e.Body)}
	}
	return clones
}

// Bodies returns the events' bodies.
func Bodies(events []event.Event) []string {
	bodies := make([]string, len(events))
	for i, e := range events {
		bodies[i] = string(e.Body)
	}
	return bodies
}

// Texts returns each event as "{a=1, b=2} body", with its headers in order of key.
func Texts(events []event.Event) []string {
	texts := make([]string, len(events))
	for i, e := range Clone(events) {
		slices.SortFunc(e.Headers, func(a, b event.Header) int { return cmp.Compare(a.Key, b.Key) })
		texts[i] = string(e.Headers.AppendText(nil)) + " " + string(e.Body)
	}
	return texts
}

// Equal fails the test unless the slices are equal.
func Equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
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
