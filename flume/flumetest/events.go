package flumetest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"flume-agent/flume"
)

// Event returns an event with that body, and headers given as key, value, key, value.
func Event(body string, pairs ...string) flume.Event {
	e := flume.Event{Body: []byte(body)}
	for pair := range slices.Chunk(pairs, 2) {
		e.Headers = append(e.Headers, flume.Header{Key: pair[0], Value: pair[1]})
	}
	return e
}

// Batch returns a batch that owns copies of events.
func Batch(events ...flume.Event) *flume.Batch {
	batch := flume.NewBatch(len(events))
	for _, e := range events {
		batch.Add(append(batch.NewHeaders(len(e.Headers)), e.Headers...), batch.Copy(e.Body))
	}
	return batch
}

// Clone copies events out of recycled memory.
func Clone(events []flume.Event) []flume.Event {
	clones := make([]flume.Event, len(events))
	for i, e := range events {
		clones[i] = flume.Event{Headers: slices.Clone(e.Headers), Body: slices.Clone(e.Body)}
	}
	return clones
}

// Bodies returns the events' bodies.
func Bodies(events []flume.Event) []string {
	bodies := make([]string, len(events))
	for i, e := range events {
		bodies[i] = string(e.Body)
	}
	return bodies
}

// Texts returns each event as "{a=1, b=2} body", with its headers in order of key.
func Texts(events []flume.Event) []string {
	texts := make([]string, len(events))
	for i, e := range Clone(events) {
		slices.SortFunc(e.Headers, func(a, b flume.Header) int { return cmp.Compare(a.Key, b.Key) })
		texts[i] = string(e.Headers.AppendText(nil)) + " " + string(e.Body)
	}
	return texts
}

// Verdicts returns a Write's verdicts, sorted, as "INDEX retry" or "INDEX rejected". Any other error fails the test.
func Verdicts(t testing.TB, err error) (verdicts []string) {
	t.Helper()
	failed, ok := errors.AsType[flume.EventErrors](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	for _, f := range failed {
		verdicts = append(verdicts, fmt.Sprint(f.Index, map[bool]string{false: " retry", true: " rejected"}[f.Rejected]))
	}
	slices.Sort(verdicts)
	return verdicts
}
