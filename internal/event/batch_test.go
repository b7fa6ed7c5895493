package event

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestSetHeaderLeavesSharedHeadersAlone(t *testing.T) {
	shared := Headers{{"file", "a.log"}}
	b := NewBatch(3)
	defer b.Release()
	for range 3 {
		b.Add(shared, nil)
	}
	b.SetHeader(&b.Events[0], "status", "200")
	b.SetHeader(&b.Events[1], "status", "200")
	b.SetHeader(&b.Events[1], "file", "b.log")
	var got []byte
	for _, e := range b.Events {
		got = e.Headers.AppendText(got)
	}
	if string(got) != "{file=a.log, status=200}{file=b.log, status=200}{file=a.log}" {
		t.Fatal(string(got))
	}
}

func TestAViewKeepsItsParentsMemory(t *testing.T) {
	parent := NewBatch(1)
	parent.Add(nil, parent.Copy([]byte("body")))
	view := parent.View(1)
	defer view.Release()
	view.Events = append(view.Events, parent.Events...)
	parent.Release()
	other := NewBatch(1)
	defer other.Release()
	other.Copy([]byte("over"))
	if got := string(view.Events[0].Body); got != "body" {
		t.Fatal(got)
	}
}

func TestCompactKeepsTheEventsAndLetsGoOfTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := NewBatch(rapid.IntRange(0, 5000).Draw(t, "room"))
		b.Alloc(rapid.IntRange(0, 1<<20).Draw(t, "unused"))
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, 300), 1, 20).Draw(t, "sizes") {
			b.Add(append(b.NewHeaders(1), Header{"n", b.Text(fmt.Append(nil, i))}), b.Copy(bytes.Repeat([]byte{byte(i)}, n)))
		}
		before, size := fmt.Sprint(b.Events), SizeOf(b.Events)
		b = b.Compact(size)
		defer b.Release()
		if limit := 4*(size.Bytes+size.Events*eventBytes) + 256; fmt.Sprint(b.Events) != before || b.footprint() > limit {
			t.Fatalf("holds %d bytes for %v: %v", b.footprint(), size, b.Events)
		}
	})
}

func TestFitIsTheLongestPrefixWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []Event
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "sizes") {
			events = append(events, Event{Headers{{"k", "v"}}, make([]byte, n)})
		}
		limit := Size{rapid.IntRange(0, 9).Draw(t, "events"), rapid.IntRange(0, 60).Draw(t, "bytes")}
		got := Fit(events, limit)
		if got != SizeOf(events[:got.Events]) || !got.Within(limit) || got.Events < len(events) && SizeOf(events[:got.Events+1]).Within(limit) {
			t.Fatal(got)
		}
	})
}

func TestABatchAllocatesPerBatchAndNotPerEvent(t *testing.T) {
	line := []byte("192.0.2.1 GET / 200")
	allocations := testing.AllocsPerRun(100, func() {
		b := NewBatch(1000)
		for i := range 1000 {
			b.Add(nil, b.Copy(line))
			b.SetHeader(&b.Events[i], "status", b.Text(line[i%16:][:3]))
		}
		b.Release()
	})
	// The race detector empties pools at random, so the bound is loose.
	if allocations > 30 {
		t.Fatalf("%v allocations for 1000 events", allocations)
	}
}
