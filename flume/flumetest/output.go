package flumetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// Output is a flume.Output that keeps what it is given. The zero value makes every put safe at once.
type Output struct {
	// Stream lets puts in after their context has ended, as for a source that is not replayable.
	Stream bool
	// Hold leaves puts accepted and not safe, until Commit or Abandon.
	Hold atomic.Bool
	// Full makes offers fail.
	Full atomic.Bool
	// Cursors, unless it is nil, stores the cursor of each put that is safe at once.
	Cursors *Cursors

	mu     sync.Mutex
	events []flume.Event
	held   []queue.Put
}

// Put implements flume.Output.
func (o *Output) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	defer batch.Release()
	if err := ctx.Err(); err != nil && !o.Stream {
		return nil, err
	}
	receipt := queue.NewReceipt()
	defer receipt.Seal()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events, Clone(batch.Events)...)
	if o.Hold.Load() {
		put := queue.NewPut(flume.NewBatch(0), queue.Size{}, receipt)
		put.Accepted()
		o.held = append(o.held, put)
	} else if o.Cursors != nil && batch.Cursor.Key != "" {
		o.Cursors.Store(batch.Cursor)
	}
	return receipt, nil
}

// Offer implements flume.Output.
func (o *Output) Offer(ctx context.Context, batch *flume.Batch, _ flume.Call) error {
	if o.Full.Load() {
		batch.Release()
		return flume.ErrFull
	}
	_, err := o.Put(context.WithoutCancel(ctx), batch)
	return err
}

// Commit makes the held puts safe.
func (o *Output) Commit() { o.settle((*queue.Put).Safe) }

// Abandon fails the held puts, as a closing channel does.
func (o *Output) Abandon() { o.settle((*queue.Put).Abandon) }

func (o *Output) settle(how func(*queue.Put)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range o.held {
		how(&o.held[i])
	}
	o.held = nil
}

// Events returns all that was put so far.
func (o *Output) Events() []flume.Event {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.events)
}

// Await waits for at least n events, and returns all.
func (o *Output) Await(t testing.TB, n int) []flume.Event {
	t.Helper()
	expect.Eventually(t, fmt.Sprintf("%d events", n), func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.events) >= n
	})
	return o.Events()
}

// Run runs an open source into out, until stop is called or the test ends.
func Run(t testing.TB, source flume.Source, out flume.Output) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	new(routine.Group).Go(func() { done <- source.Run(ctx, out) })
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("the source failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}
