package flume

import (
	"context"
	"errors"
)

// Sink only writes. The agent takes, commits, retries, backs off, logs errors
// and keeps the standard counters. A sink connects, and reconnects, in Write.
type Sink interface {
	Lifecycle
	// Write returns nil when the events are delivered: flushed, and synced or
	// acknowledged as the destination allows. An EventErrors says which were
	// not; any other error has them all sent again. Calls do not overlap, and
	// events must not be changed or kept. ctx ends only when the drain time is over.
	Write(ctx context.Context, events []Event) error
	// Batching is asked of an instance that is not open, and must be the same for
	// every instance with the same options.
	Batching() Batching
}

// ErrPending is the verdict on an event that a sink has taken on and cannot settle yet, as in a
// transaction that waits for more events. It is no failure. Write is called again at once, with
// the pending events first and in order, and perhaps with others after them. After a call that
// delivered none, those are all that are at hand, up to a further [Batching.Size].
//
// The context of those calls ends as soon as the sink is to stop. If events are still pending when
// the drain time is over, the sink is closed. Beside any other verdict, this one asks for a retry.
var ErrPending = errors.New("the event is in an open transaction")

// Batching says how much a sink wants in one Write.
type Batching struct {
	// Size is the most events in one take from the channel, and at least 1. Without
	// Coalesce it is also the most in one Write.
	Size int
	// Coalesce is for a sink whose flush is costly. The agent adds further takes
	// that are at hand, up to a few MiB, so that one flush covers them all.
	Coalesce bool
}
