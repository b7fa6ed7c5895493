package service

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"flume-agent/internal/routine"
)

const (
	// defaultGrowth is Go's: a collection is due when the heap has grown by that many percent.
	defaultGrowth = 100
	// After a while, one is due at leastGrowth percent already, if that comes to leastGarbage.
	leastGrowth  = 5
	leastGarbage = 2 << 20
	// waitPerMiB makes that while many times as long as a collection takes.
	waitPerMiB = 8 * time.Millisecond
)

// collectSooner keeps garbage that comes slowly from doubling the heap, until stop is called. Most of a busy agent's
// heap is pooled buffers, which Go would match with as much garbage. Garbage that comes fast is left to Go's own pace.
func (s *service) collectSooner() (stop func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	return routine.Background(s.logPanic, paceCollections)
}

func paceCollections(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ctx.Err() == nil {
		// The context ends with the next collection.
		cycle, collected := context.WithCancel(ctx)
		runtime.AddCleanup(new(*byte), func(end context.CancelFunc) { end() }, collected)
		metrics.Read(live)
		if wait, growth := pace(live[0].Value.Uint64()); growth < defaultGrowth && routine.Sleep(cycle, wait) {
			debug.SetGCPercent(growth)
			<-cycle.Done()
			debug.SetGCPercent(defaultGrowth)
		}
		<-cycle.Done()
	}
}

// pace returns how long after a collection that left live bytes the next may come, and at what growth in percent.
func pace(live uint64) (wait time.Duration, growth int) {
	// Below this, Go's own least heap leaves little garbage.
	if live < 4*leastGarbage {
		return 0, defaultGrowth
	}
	return time.Duration(live>>20) * waitPerMiB, max(leastGrowth, int(100*leastGarbage/live))
}
