package flume

import "context"

// Selector chooses each event's channels, from those in [Env.Channels].
type Selector interface {
	Lifecycle
	// Routes lists every outcome, and at least one. It is asked of an instance that is
	// not open, and must be the same for every instance with the same options. With
	// only one, Select is not called.
	Routes() []Route
	// Select goes through the events in order, and calls choose with an index into events and
	// one into Routes. An event may be given several routes that share no channel, or none, which
	// drops it. Select is called concurrently. An error says that the selector is unavailable:
	// its choices are forgotten, and the events wait and are offered again.
	Select(ctx context.Context, events []Event, choose func(event, route int)) error
}

// Route is a set of channels, by name. An empty one drops its events, as a loss.
type Route struct {
	// Required is the channels that hold up the source when they are full.
	Required []string
	// Optional is the channels that then lose their copy.
	Optional []string
}
