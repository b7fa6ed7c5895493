package agent

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// workerShare is the least work that is worth waking another core for.
	workerShare = 20 * time.Microsecond
	// pieceShare is the least work that is worth another call of each interceptor.
	pieceShare = 8 * time.Microsecond
	// piecesPerWorker lets a worker that starts late take less, and keeps the wait for the last piece short.
	piecesPerWorker = 8
	// fewestToFork spares the smallest batches even the look at the clock.
	fewestToFork = 4
)

// stage is neighbouring interceptors of a chain. If they are parallel, several cores can take one batch through them.
type stage struct {
	// first is the place of interceptors[0] in the chain.
	first        int
	interceptors []interceptorUnit
	parallel     bool
	// cost is the nanoseconds that an event of the latest batch took.
	cost atomic.Int64
}

// stagesOf cuts a chain into stages. One ends with any interceptor that retries, so that all pieces of a batch are held up at the same place.
func stagesOf(chain []interceptorUnit) (stages []*stage) {
	for n, i := range chain {
		if n == 0 || i.spec.Parallel != chain[n-1].spec.Parallel || chain[n-1].OnError == "retry" {
			stages = append(stages, &stage{first: n, parallel: i.spec.Parallel})
		}
		last := stages[len(stages)-1]
		last.interceptors = append(last.interceptors, i)
	}
	return stages
}

// run is runEach, on as many cores as the cost of the batch before makes worthwhile.
func (s *stage) run(ctx context.Context, x *interception) (at int, err error) {
	events := len(x.batch.Events)
	// A batch that was held up may have passed some of the stage already.
	if !s.parallel || events < fewestToFork || x.plan != nil || slices.ContainsFunc(s.interceptors, interceptorUnit.crashed) {
		return x.runEach(ctx, s.interceptors)
	}
	var spent time.Duration
	if workers, pieces := divideWork(events, time.Duration(s.cost.Load())); workers > 1 {
		spent, err = newFork(s.interceptors, x.batch.Events, pieces).run(ctx, x, workers)
		at = len(s.interceptors) - 1
	} else {
		start := time.Now()
		at, err = x.runEach(ctx, s.interceptors)
		spent = time.Since(start)
	}
	s.cost.Store(int64(spent) / int64(events))
	return at, err
}

// divideWork says how many goroutines are to share how many pieces of a batch.
func divideWork(events int, cost time.Duration) (workers, pieces int) {
	work := time.Duration(events) * cost
	if work < 2*workerShare {
		return 1, 1
	}
	workers = int(min(work/workerShare, time.Duration(min(runtime.GOMAXPROCS(0), events))))
	return workers, int(min(work/pieceShare, time.Duration(min(workers*piecesPerWorker, events))))
}
