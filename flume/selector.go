package flume

// Selector chooses each event's channels, from those in [Env.Channels].
type Selector interface {
	Lifecycle
	// Routes lists every outcome, and at least one. It is asked of an instance that is
	// not open, and must be the same for every instance with the same options. With
	// only one, Select is not called.
	Routes() []Route
	// Select returns an index into Routes. It is called concurrently.
	Select(e *Event) int
}

// Route is a set of channels, by name. An empty one drops its events, as a loss.
type Route struct {
	// Required is the channels that hold up the source when they are full.
	Required []string
	// Optional is the channels that then lose their copy.
	Optional []string
}
