package queue

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/flume"
)

func TestCompactKeepsTheEventsAndLetsGoOfTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := flume.NewBatch(rapid.IntRange(0, 5000).Draw(t, "room"))
		b.Alloc(rapid.IntRange(0, 1<<20).Draw(t, "unused"))
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, 300), 1, 20).Draw(t, "sizes") {
			b.Add(append(b.NewHeaders(1), flume.Header{Key: "n", Value: b.Text(fmt.Append(nil, i))}), b.Copy(bytes.Repeat([]byte{byte(i)}, n)))
		}
		before, size := fmt.Sprint(b.Events), SizeOf(b.Events)
		b = Compact(b, size)
		defer b.Release()
		if limit := 4*size.Bytes + 256; fmt.Sprint(b.Events) != before || b.Footprint() > limit {
			t.Fatalf("holds %d bytes for %v: %v", b.Footprint(), size, b.Events)
		}
	})
}

func TestFitIsTheLongestPrefixWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []flume.Event
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "sizes") {
			events = append(events, flume.Event{Headers: flume.Headers{{Key: "k", Value: "v"}}, Body: make([]byte, n)})
		}
		limit := Size{rapid.IntRange(0, 9).Draw(t, "events"), rapid.IntRange(0, 600).Draw(t, "bytes")}
		got := Fit(events, limit)
		if got != SizeOf(events[:got.Events]) || !got.Within(limit) || got.Events < len(events) && SizeOf(events[:got.Events+1]).Within(limit) {
			t.Fatal(got)
		}
	})
}
