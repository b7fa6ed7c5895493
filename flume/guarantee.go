package flume

// Guarantee is what a source or sink promises about a crash, when its channels are file channels.
// The check command prints it. The zero value is at least once.
type Guarantee struct {
	// ExactlyOnce says that a source uses [Cursors], or a sink its [Queue], to repeat nothing.
	ExactlyOnce bool
	// Note is a condition of exactly once, such as "between flume-agents". For at
	// least once it is the reason, which follows the component's name: "has no exactlyOnce = true".
	Note string
	// Destination is for a sink whose repeats are dropped by the server that it sends to, and names that
	// server. Sinks that share a channel are exactly once only if they have the same destination.
	Destination string
}

// Unacknowledged is the guarantee of a source whose sender never learns which events were stored.
func Unacknowledged() Guarantee {
	return Guarantee{Note: "acknowledges nothing, so a crash loses what it was reading"}
}
