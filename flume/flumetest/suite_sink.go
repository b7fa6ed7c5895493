package flumetest

import (
	"context"
	"errors"
	"slices"
	"testing"

	"flume-agent/flume"
)

// TestSink writes events, such as [Samples], to a working destination. It checks that
//
//   - the constructor starts no goroutine and makes no file in the test's temporary folders;
//   - whatever Write does not report as failed is at the destination when it returns,
//     once and unchanged, even if its context has ended;
//   - Write neither changes nor keeps the events, and its verdicts are valid;
//   - Close leaves no goroutine.
//
// The sink may reject some of the events. delivered returns all that the destination
// holds, in any order. It is nil for a destination that cannot be read back.
func TestSink(t testing.TB, rig *Rig, spec flume.Spec[flume.Sink], events []flume.Event, delivered func() []flume.Event) {
	t.Helper()
	s := newSuite(t, rig, spec)
	size := s.checkConstructor().Batching().Size
	if size < 1 {
		t.Fatalf("Batching has a size of %d, and needs at least 1", size)
	}
	sink, _ := s.build()
	closeSink := s.open(sink)

	// doubtful is the events of a failed write, which may or may not have arrived.
	var want, doubtful []string
	check := func(when string) {
		t.Helper()
		if delivered == nil {
			return
		}
		got := Texts(delivered())
		arrived := without(doubtful, without(doubtful, without(got, want)))
		if err := difference(got, slices.Concat(want, arrived)); err != nil {
			t.Fatalf("at the destination %s: %v", when, err)
		}
	}
	write := func(ctx context.Context, batch []flume.Event) {
		t.Helper()
		s.must("Write", func() error {
			written, verdicts, breach := writeWatched(batch, func(lent []flume.Event) error { return sink.Write(ctx, lent) })
			want = append(want, Texts(written)...)
			if ctx.Err() != nil {
				doubtful = without(Texts(batch), Texts(written))
				return breach
			}
			return errors.Join(breach, firstRetry(verdicts))
		})
		check("after Write")
	}
	for _, n := range []int{1, size} {
		for batch := range slices.Chunk(events, n) {
			write(context.Background(), batch)
		}
	}
	if len(want) == 0 {
		t.Fatalf("the sink took none of the %d events, so nothing was tested", len(events))
	}
	write(endedContext(), events[:min(size, len(events))])
	closeSink()
	check("after Close")
}
