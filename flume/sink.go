package flume

import (
	"context"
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

// Batching says how much a sink wants in one Write.
type Batching struct {
	// Size is the most events in one take from the channel, and at least 1. Without
	// Coalesce it is also the most in one Write.
	Size int
	// Coalesce is for a sink whose flush is costly. The agent adds further takes
	// that are at hand, up to a few MiB, so that one flush covers them all.
	Coalesce bool
}
