package flume

// Feed gives a sink further batches during a Write, so that it can send them before the earlier
// ones are acknowledged. Only the goroutine of that Write may use it.
//
// The batches form a queue that begins with Write's own events. An error from Write is about the first batch that has not been
// reported as delivered, and nil is only about Write's own events. All other batches that are left go back to the channel.
type Feed interface {
	// Next takes the next batch without waiting, with its identities if [Env.Queue] is set. It returns no events if
	// none are at hand, if the sink's rate or its part of a shared channel forbids them, or if Write
	// should end, as it must about once a second.
	Next() ([]Event, Ranges)
	// Delivered removes the first batch of the queue from the channel. Its events are then no longer valid.
	Delivered()
}
