package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// A put into memory is safe only when all of it is delivered, so a stop or a kill repeats the delivered
// part of one. That keeps such puts small, but for a channel so large that it would hold too many of them.
const (
	memoryPutEvents = 100
	mostMemoryPuts  = 1000
)

// nextPut returns the limit of a replay's next put.
func (r *replay) nextPut() queue.Size {
	stats := r.to.queue.Stats()
	capacity := stats.Capacity
	events := min(max(r.room(), min(r.portion, capacity.Events/2), 1), r.left())
	if !stats.Durable {
		events = min(events, max(memoryPutEvents, capacity.Events/mostMemoryPuts))
	}
	return queue.Size{Events: events, Bytes: capacity.Bytes / 4}
}

// room returns for how many events the target has room. Its rejected events do not
// count if they may be waiting for the origin, since only the replay can free them.
func (r *replay) room() int {
	stats := r.to.queue.Stats()
	if stats.Shared {
		return stats.Capacity.Events // That bounds only the puts on their way.
	}
	if r.deadLetters {
		stats.Held -= r.to.setAside().Events
	}
	return stats.Capacity.Events - stats.Held
}

// clogged reports whether rejected events are what keeps a put out of the target.
func (r *replay) clogged(size queue.Size) bool {
	stats := r.to.queue.Stats()
	lacksDisk := stats.Durable && stats.Held+size.Events <= stats.Capacity.Events
	return r.deadLetters && r.to.setAside().Events > 0 && r.room() > 0 && !lacksDisk
}

// reserve gets room in the target, or says why there is none.
func (r *replay) reserve(ctx context.Context, size queue.Size) error {
	refusal := r.to.reserve(ctx, ctx, size, queue.NoWait)
	if !errors.Is(refusal, flume.ErrFull) {
		return refusal
	}
	began := time.Now()
	switch err := r.awaitRoom(ctx, size); {
	case errors.Is(err, errClogged):
		return r.to.overfill(size)
	case errors.Is(err, context.DeadlineExceeded) && r.order.Wait > 0:
		return fmt.Errorf("%w, and has been for %v", refusal, r.order.Wait)
	case errors.Is(err, context.DeadlineExceeded):
		return refusal
	case err != nil:
		return err
	}
	// The replay takes turns with the target's sources, and would get nowhere with one event a turn.
	if time.Since(began) < time.Second {
		r.portion = min(2*r.portion, queue.PageSize.Events)
	} else {
		r.portion = max(r.portion/2, 1)
	}
	return nil
}

var errClogged = errors.New("the target is full of rejected events")

// awaitRoom keeps its place among those who wait, until the order's time is up or the target is clogged.
func (r *replay) awaitRoom(ctx context.Context, size queue.Size) error {
	waiting := r.progress
	waiting.Waiting = true
	r.report(waiting)

	var watch routine.Group
	defer watch.Wait()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	watch.Go(func() {
		for deadline := time.Now().Add(r.order.Wait); ctx.Err() == nil; routine.Sleep(ctx, rejectedPoll) {
			if r.clogged(size) {
				giveUp(errClogged)
			} else if !time.Now().Before(deadline) {
				giveUp(context.DeadlineExceeded)
			}
		}
	})
	if err := r.to.reserve(ctx, ctx, size, queue.WaitForever); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
