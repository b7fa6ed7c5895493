package once

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
)

// patience is how long a resend waits for its first try. It is less than the default request-timeout.
const patience = 15 * time.Second

// ErrStale refuses a call with events that may have been forgotten. Either it is a first try that its sender
// gave up on long ago, or the sender was restored from a copy. Only the latter is there to confirm the call.
var ErrStale = errors.New("the call's events are below their sender's low mark")

var errBusy = errors.New("an earlier call with the same events is still waiting for the channel")

// Receiver offers the events of stamped calls to a source's channels, each once. It is safe for concurrent use.
type Receiver struct {
	memory  *memory
	cursors flume.Cursors
	repeats *atomic.Int64
}

// Open is for a source's Open. The receiver goes on from its predecessor or, if that is nil, from the stored cursors.
func Open(env *flume.Env, predecessor *Receiver) *Receiver {
	r := &Receiver{cursors: env.Cursors, repeats: metrics.Repeats(env.Metrics)}
	// A sender sends again whatever was not acknowledged. A source of another type may have had no such sender.
	if !slices.ContainsFunc(r.cursors.Unfinished(), isForeign) {
		r.cursors.Void()
	}
	if predecessor != nil {
		r.memory = predecessor.memory
	} else {
		r.memory = newMemory()
		r.memory.restore(r.cursors.Stored())
	}
	r.memory.sweep(r.cursors)
	return r
}

func isForeign(c flume.Cursor) bool {
	_, ours := slotID(c)
	return !ours
}

// Offer is [flume.Output.Offer] for a batch with a stamp from [ParseStamp]. It returns nil once
// the channels have all of the events, whether from this call or from earlier ones.
func (r *Receiver) Offer(ctx context.Context, out flume.Output, batch *flume.Batch, call flume.Call, stamp Stamp) error {
	a, err := r.admit(ctx, stamp)
	if a.flight == nil {
		batch.Release()
	} else {
		batch.Events, batch.Cursor = keep(batch.Events, stamp.spans, a.fresh), a.flight.cursor()
		err = r.fly(a.flight, func() error { return out.Offer(ctx, batch, call) })
	}
	if err == nil {
		r.repeats.Add(int64(stamp.spans.count() - a.fresh.count()))
	}
	r.memory.sweepIfDue(r.cursors)
	return err
}

// admit waits until no other call with some of the same events is in flight.
func (r *Receiver) admit(ctx context.Context, stamp Stamp) (admission, error) {
	var timeout <-chan time.Time
	for {
		a, err := r.memory.admit(stamp)
		if a.wait == nil {
			return a, err
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-a.wait:
		case <-timeout:
			return admission{}, errBusy
		case <-ctx.Done():
			return admission{}, ctx.Err()
		}
	}
}

// fly makes a flight's offer, and records the outcome even if that is a panic.
func (r *Receiver) fly(f *flight, offer func() error) error {
	var accepted bool
	var undecided flume.UndecidedError
	defer func() { r.memory.offered(f, accepted, undecided.Receipt) }()
	err := offer()
	accepted = err == nil
	undecided, _ = errors.AsType[flume.UndecidedError](err)
	return err
}

// keep returns those of the events, which have the numbers in all, that have the numbers in fresh. It changes events.
func keep(events []flume.Event, all, fresh spans) []flume.Event {
	if slices.Equal(all, fresh) {
		return events
	}
	kept := events[:0]
	for _, x := range all {
		i, j := fresh.find(x)
		for _, part := range fresh[i:j] {
			kept = append(kept, events[part.from-x.from:part.to-x.from]...)
		}
		events = events[x.to-x.from:]
	}
	return kept
}
