package flume

import (
	"context"
	"errors"
)

// Source brings events into the agent. It stops in two steps: its context ends
// and it stops reading; then, after the channels have drained, Close saves its position.
type Source interface {
	Lifecycle
	// Run reads until ctx ends, finishes the requests under way, and returns nil
	// or the context's error. Returning nil earlier says that the source has
	// nothing more to give. Any other error, or a panic, has the source closed and
	// replaced, with backoff. [Poll] runs a source that fetches.
	Run(ctx context.Context, out Output) error
}

// Output is a source's way into its interceptors, selector and channels. It is
// safe for concurrent use and keeps the standard counters. Both methods take
// over the caller's reference to the batch, whatever they return.
type Output interface {
	// Put is for stream and file sources. It waits for room, splitting the batch
	// to fit unless its cursor is kept, and returns once the channels have it, without waiting for a sync.
	//
	// The end of ctx ends the wait. For a source that is [Info.Replayable], Put
	// then fails if no event is in yet. Any other source's events go in past the
	// channels' capacity, so it must then put no more than it already holds.
	Put(ctx context.Context, batch *Batch) (Receipt, error)
	// Offer is for sources that answer a caller. It returns nil once the whole
	// batch is accepted, and an error wrapping [ErrFull] when there was no room
	// within the channel's keep-alive. The end of ctx ends the wait for room, but
	// not the wait for a sync that is under way. If that takes too long, the error is an [UndecidedError].
	Offer(ctx context.Context, batch *Batch, call Call) error
}

// ErrFull says that a channel had no room.
var ErrFull = errors.New("the channel is full")

// UndecidedError says that the channels took an offer and have not stored it yet. They still may, as its receipt will tell.
type UndecidedError struct{ Receipt Receipt }

func (UndecidedError) Error() string { return "the channel has not stored the events yet" }

// Call says which of Flume's counters an offer goes to.
type Call int

// The kinds of call.
const (
	AppendBatch Call = iota
	Append
)

// Receipt follows one batch through all of its required channels. A replayable source keeps them in a [Ledger].
type Receipt interface {
	// Accepted is closed when the events are queued and, in a durable channel, stored; or when Err is set.
	Accepted() <-chan struct{}
	// Safe is closed when a crash can no longer lose the events, or when they have all been given up or delivered.
	// Behind a memory channel they are safe only once a sink has delivered them.
	Safe() <-chan struct{}
	// IsSafe reports whether Safe is closed and Err is nil.
	IsSafe() bool
	// Err returns why some events will never be safe, or nil. That happens only when a channel closes.
	Err() error
}
