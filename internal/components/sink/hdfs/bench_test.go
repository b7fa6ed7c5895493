package hdfs

import (
	"context"
	"fmt"
	"os"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// spread returns events of one second, in each of that many hours in turn.
func spread(count, hours int) []flume.Event {
	events := make([]flume.Event, count)
	for i := range events {
		events[i] = ev(string(make([]byte, 197)), "timestamp", fmt.Sprint(1707436800000+i%hours*3600_000+i*1000/count))
	}
	return events
}

const byHour = "hdfs.path = DIR/%Y-%m-%d/%H"

func TestAllocationsDoNotGrowWithEvents(t *testing.T) {
	s, events := newSite(t).open(byHour), spread(2000, 2)
	if n := testing.AllocsPerRun(10, func() { deliver(t, s, events...) }); n > 200 {
		t.Errorf("%v allocations for %d events", n, len(events))
	}
	expect.NoError(t, s.Close(context.Background()))
}

func BenchmarkWrite(b *testing.B) {
	for _, hours := range []int{1, 1000} {
		b.Run(fmt.Sprint(hours, "buckets"), func(b *testing.B) {
			at, events := newSite(b), spread(20_000, hours)
			s := at.open(byHour)
			b.ReportAllocs()
			for b.Loop() {
				deliver(b, s, events...)
			}
			b.ReportMetric(float64(b.N*len(events))/b.Elapsed().Seconds(), "events/s")
			expect.NoError(b, s.Close(context.Background()))
			expect.NoError(b, os.RemoveAll(at.dir))
		})
	}
}
