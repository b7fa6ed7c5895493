package service

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"flume-agent/internal/routine"
)

func TestALargerHeapWaitsLongerForItsCollection(t *testing.T) {
	for _, c := range []struct {
		live   uint64
		wait   time.Duration
		growth int
	}{{0, 0, 100}, {7 << 20, 0, 100}, {25 << 20, 200 * time.Millisecond, 8}, {1000 << 20, 8 * time.Second, 5}} {
		if wait, growth := pace(c.live); wait != c.wait || growth != c.growth {
			t.Errorf("with %d bytes: got %v and %d%%, want %v and %d%%", c.live, wait, growth, c.wait, c.growth)
		}
	}
}

func TestTheGrowthIsLoweredAfterACollectionAndRestoredAtTheEnd(t *testing.T) {
	growth := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	if growth() != defaultGrowth {
		t.Skip("GOGC is set")
	}
	held := make([]byte, 8*leastGarbage)
	runtime.GC()
	stop := routine.Background(func(err error) { t.Error(err) }, paceCollections)
	for growth() == defaultGrowth {
		runtime.Gosched() // The collector does not run on fake time.
	}
	stop()
	if got := growth(); got != defaultGrowth {
		t.Errorf("the growth is left at %d%%", got)
	}
	runtime.KeepAlive(held)
}
