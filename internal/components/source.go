package components

import (
	"context"
	"time"

	"flume-agent/internal/event"
)

// Source is either EventDriven or Pollable. It stops in two steps: its context
// ends and it stops reading; then, after the channels have drained, Close saves
// its position. Any error or panic while it runs has it closed and replaced,
// with backoff.
type Source interface{ Lifecycle }

// EventDriven is a source that others push to.
type EventDriven interface {
	Source
	// Run serves until ctx ends, finishes the requests under way, and returns
	// nil. Returning nil earlier says that the source has nothing more to give.
	Run(ctx context.Context, out Output) error
}

// Pollable is a source that fetches. The runner owns the loop.
type Pollable interface {
	Source
	// Poll reads what is at hand. After progress it is called again at once.
	Poll(ctx context.Context, out Output) (progress bool, err error)
	// Pace is asked once, after Open.
	Pace() Pace
}

// Pace says how long to wait after a poll that found nothing: Increment more
// each time, up to Max, or until Wake (which may be nil) is signalled.
type Pace struct {
	Increment, Max time.Duration
	Wake           <-chan struct{}
}

// Backoff is the keys that Flume gives every pollable source, to embed in its options.
type Backoff struct {
	Increment time.Duration `key:"backoffSleepIncrement" default:"1000" unit:"ms" help:"How much longer to wait after each poll that finds nothing."`
	Max       time.Duration `key:"maxBackoffSleep" default:"5000" unit:"ms" help:"The longest wait between polls."`
}

// Pace returns the pace that the keys ask for.
func (b Backoff) Pace() Pace { return Pace{Increment: b.Increment, Max: b.Max} }

// Successor is a replayable source that goes on from its predecessor's read
// position and open receipts, so that a reload or restart repeats nothing.
type Successor interface {
	// TakeOver is called before Open, with the source of the same name, which is
	// closed and may be of another type. If Open then fails, the next attempt is
	// offered the same predecessor.
	TakeOver(predecessor Source)
}

// Output is a source's way into its interceptors, selector and channels. It is
// safe for concurrent use and keeps the standard counters. Both methods take
// over the caller's reference to the batch, whatever they return.
type Output interface {
	// Put is for stream and file sources. It waits for room, splitting the batch
	// to fit, and returns once the channels have it, without waiting for a sync.
	//
	// The end of ctx ends the wait. For a Replayable source Put then fails, if no
	// event is in yet. Any other source's events go in past the channels' capacity,
	// so it must then put no more than it already holds.
	Put(ctx context.Context, batch *event.Batch) (*Receipt, error)
	// Offer is for sources that answer a caller. It returns nil once the whole
	// batch is accepted, and an error wrapping ErrFull when there was no room
	// within the channel's keep-alive. The end of ctx ends the wait for room, but
	// not the wait for a sync that is under way.
	Offer(ctx context.Context, batch *event.Batch, call Call) error
}

// Call says which of Flume's counters an offer goes to.
type Call int

// The kinds of call.
const (
	AppendBatch Call = iota
	Append
)
