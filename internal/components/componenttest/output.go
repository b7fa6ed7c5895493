package componenttest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

// Output is a components.Output that keeps what it is given. The zero value makes every put safe at once.
type Output struct {
	// Stream lets puts in after their context has ended, as for a source that is not replayable.
	Stream bool
	// Hold leaves puts accepted and not safe, until Commit or Abandon.
	Hold atomic.Bool
	// Full makes offers fail.
	Full atomic.Bool

	mu     sync.Mutex
	events []event.Event
	held   []components.Put
}

// Put implements components.Output.
func (o *Output) Put(ctx context.Context, batch *event.Batch) (*components.Receipt, error) {
	defer batch.Release()
	if err := ctx.Err(); err != nil && !o.Stream {
		return nil, err
	}
	receipt := components.NewReceipt()
	defer receipt.Seal()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events, Clone(batch.Events)...)
	if o.Hold.Load() {
		put := components.NewPut(event.NewBatch(0), event.Size{}, receipt)
		put.Accepted()
		o.held = append(o.held, put)
	}
	return receipt, nil
}

// Offer implements components.Output.
func (o *Output) Offer(ctx context.Context, batch *event.Batch, _ components.Call) error {
	if o.Full.Load() {
		batch.Release()
		return components.ErrFull
	}
	_, err := o.Put(context.WithoutCancel(ctx), batch)
	return err
}

// Commit makes the held puts safe.
func (o *Output) Commit() { o.settle((*components.Put).Safe) }

// Abandon fails the held puts, as a closing channel does.
func (o *Output) Abandon() { o.settle((*components.Put).Abandon) }

func (o *Output) settle(how func(*components.Put)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range o.held {
		how(&o.held[i])
	}
	o.held = nil
}

// Events returns all that was put so far.
func (o *Output) Events() []event.Event {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.events)
}

// Await waits for at least n events, and returns all.
func (o *Output) Await(t testing.TB, n int) []event.Event {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d events", n), func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		return len(o.events) >= n
	})
	return o.Events()
}

// Run runs an open source into out, until stop is called or the test ends.
func Run(t testing.TB, source components.Source, out components.Output) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- components.RunSource(ctx, source, out) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the source failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}
