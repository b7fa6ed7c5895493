package components

import (
	"context"
	"fmt"

	"flume-agent/internal/event"
)

// Sink only writes. Its runner takes, commits, retries, backs off, logs errors
// and keeps the standard counters. A sink connects, and reconnects, in Write.
type Sink interface {
	Lifecycle
	// Write returns nil when the events are delivered: flushed, and synced or
	// acknowledged as the destination allows. An EventErrors says which were
	// not; any other error has them all sent again. Calls do not overlap, and
	// events must not be changed or kept. ctx ends only when the drain time is over.
	Write(ctx context.Context, events []event.Event) error
	Batching() Batching
}

// Batching says how much a sink wants in one Write.
type Batching struct {
	// Size is the most events in one take.
	Size int
	// Coalesce is for a sink whose flush is costly. The runner adds further takes
	// that are at hand, up to a few MiB, so that one flush covers them all.
	Coalesce bool
}

// EventErrors is a Write's verdict on the events that it did not deliver, in any order.
type EventErrors []EventError

// EventError is the fate of one undelivered event.
type EventError struct {
	// Index is the event's place in the slice given to Write.
	Index int
	Err   error
	// Rejected says that no retry can help, so the event goes to the dead-letter channel.
	Rejected bool
}

func (e EventErrors) Error() string {
	if len(e) == 0 {
		return "no event failed"
	}
	return fmt.Sprintf("%d not delivered, the first because: %v", len(e), e[0].Err)
}

// OrNil returns e as an error, or nil if it is empty.
func (e EventErrors) OrNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// Reviewer is a sink that has something to say, at load, about what feeds its channel.
type Reviewer interface {
	Review(source Source, interceptors []Interceptor)
}

// SelfCounting is a sink that keeps EventDrainSuccessCount itself, because its options say what counts.
type SelfCounting interface{ CountsDrainSuccess() }
