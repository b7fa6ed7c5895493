package flume

import "context"

// Interceptor changes or drops events between a source and its selector.
type Interceptor interface {
	Lifecycle
	// Intercept edits batch.Events in place. It gives an event new headers or a
	// new body, and never writes into the old. It is called concurrently.
	//
	// An [EventErrors] names the events that it failed on, by their places in
	// batch.Events as it leaves them, and the interceptor's onError key decides
	// what becomes of those. Any other error says that the interceptor is
	// unavailable and has changed nothing: the batch waits, and is offered again.
	// An error is logged before any redaction: see [Info.Discreet].
	//
	// Under the when key, batch.Events is a run of the events that meet the condition.
	// Under [Info.Parallel], it may be a piece of the source's batch.
	Intercept(ctx context.Context, batch *Batch) error
}
