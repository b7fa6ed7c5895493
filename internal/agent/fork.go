package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// fork takes one batch through parallel interceptors on several goroutines. The source's own goroutine is one of them,
// and waits only for pieces that another has begun, so a helper that gets no core delays nothing.
type fork struct {
	chain   []interceptorUnit
	pieces  []piece
	claimed atomic.Int32
	// done gets one value for each piece.
	done chan struct{}
}

// piece is neighbouring events of the batch, and what became of them.
type piece struct {
	events []flume.Event
	// memory is the batch that a helper allocates from, if this is its first piece.
	memory *flume.Batch
	// unfinished, unreported and dropped are as in an interception.
	unfinished    []span
	unreported    []failure
	dropped       int
	grew          bool
	spent         time.Duration
	err, panicked error
}

func newFork(chain []interceptorUnit, events []flume.Event, pieces int) *fork {
	f := &fork{chain: chain, pieces: make([]piece, pieces), done: make(chan struct{}, pieces)}
	size, larger := len(events)/pieces, len(events)%pieces
	for n := range f.pieces {
		end := size
		if n < larger {
			end++
		}
		f.pieces[n].events, events = events[:end:end], events[end:]
	}
	return f
}

// run leaves x as runEach would, and returns the time that all the workers took. An error is the last interceptor's.
func (f *fork) run(ctx context.Context, x *interception, workers int) (spent time.Duration, err error) {
	var helpers routine.Group
	for range workers - 1 {
		helpers.Go(func() { f.work(ctx, nil) })
	}
	f.work(ctx, x.batch)
	for range f.pieces {
		<-f.done
	}

	// The pieces lie in the batch's own slice, so they can close up there unless one has grown.
	joined := x.batch.Events[:0]
	if slices.ContainsFunc(f.pieces, func(p piece) bool { return p.grew }) {
		joined = nil
	}
	for n := range f.pieces {
		p := &f.pieces[n]
		if p.panicked != nil {
			panic(p.panicked)
		}
		if p.memory != nil {
			x.batch.Adopt(p.memory)
		}
		for _, s := range p.unfinished {
			s.start, s.end = s.start+len(joined), s.end+len(joined)
			x.unfinished = append(x.unfinished, s)
		}
		joined, x.dropped = append(joined, p.events...), x.dropped+p.dropped
		spent, err = spent+p.spent, cmp.Or(err, p.err)
	}
	x.batch.Events = joined
	f.report()
	return spent, err
}

// report gives each interceptor's failures one line for the whole batch. A line for each piece would use up the log's allowance at once.
func (f *fork) report() {
	for _, i := range f.chain {
		total := failure{by: i.interceptorPlan}
		for n := range f.pieces {
			for _, part := range f.pieces[n].unreported {
				if part.by == total.by {
					total.events, total.reason = total.events+part.events, cmp.Or(total.reason, part.reason)
				}
			}
		}
		if total.events > 0 {
			total.report()
		}
	}
}

// work does pieces until none is left. Without a batch to allocate from, it makes one.
func (f *fork) work(ctx context.Context, memory *flume.Batch) {
	for n := int(f.claimed.Add(1)); n <= len(f.pieces); n = int(f.claimed.Add(1)) {
		p := &f.pieces[n-1]
		if memory == nil {
			memory = flume.NewBatch(0)
			p.memory = memory
		}
		own := memory.Events
		p.panicked = routine.Guard(func() error { p.pass(ctx, f.chain, memory); return nil })
		memory.Events = own
		f.done <- struct{}{}
	}
}

func (p *piece) pass(ctx context.Context, chain []interceptorUnit, memory *flume.Batch) {
	start, x := time.Now(), interception{batch: memory, inPiece: true}
	memory.Events = p.events
	at, err := x.runEach(ctx, chain)
	if err != nil && (at < len(chain)-1 || len(x.unfinished) == 0) {
		// The other pieces have gone on, so the batch cannot be offered again.
		panic(fmt.Errorf("interceptor %s is declared parallel, but is unavailable: %w", chain[at].name(), err))
	}
	p.events, p.grew = memory.Events, len(memory.Events) > len(p.events)
	p.unfinished, p.unreported, p.dropped, p.err, p.spent = x.unfinished, x.unreported, x.dropped, err, time.Since(start)
}
