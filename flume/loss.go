package flume

// Reason is why data was lost. It is a label of the loss metrics.
type Reason string

// The reasons.
const (
	// Unrouted is an event that the selector gave no channel.
	Unrouted Reason = "unrouted"
	// OptionalFull is the copy for an optional channel that had no room.
	OptionalFull Reason = "optional_full"
	// Overflow is a datagram that the kernel had no room for.
	Overflow Reason = "overflow"
	// TooLarge is an event past a limit of its source or channel.
	TooLarge Reason = "too_large"
	// Refused is an event that its destination refused, where the config says to drop such events.
	Refused Reason = "refused"
	// Stopped is what a component still held, or had not read, when it stopped with nothing to take its place.
	Stopped Reason = "stopped"
	// Failed is an event that an interceptor failed on.
	Failed Reason = "failed"
	// Damaged is data that could not be read back.
	Damaged Reason = "damaged"
	// Deleted is data in a file that something else deleted.
	Deleted Reason = "deleted"
	// Truncated is data in a file that something else cut short or wrote over.
	Truncated Reason = "truncated"
)

// Loss is data that is gone for good: events, or bytes that never became events.
// Both are 0 when the amount cannot be known.
type Loss struct {
	Reason        Reason
	Events, Bytes int64
}
