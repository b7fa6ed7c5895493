package components

import (
	"io"

	"flume-agent/internal/event"
)

// Interceptor changes or drops events between a source and its selector.
type Interceptor interface {
	// Intercept edits batch.Events in place, giving an event new headers or a new
	// body rather than writing into the old. It is called concurrently.
	Intercept(batch *event.Batch)
}

// Selector chooses each event's channels.
type Selector interface {
	// Routes lists every outcome. With only one, Select is not called.
	Routes() []Route
	// Select returns an index into Routes. It is called concurrently.
	Select(e *event.Event) int
}

// Route is a set of channels, by name. An empty one drops its events.
type Route struct{ Required, Optional []string }

// Serializer is a file format.
type Serializer interface {
	// NewEncoder starts a file, writing its preamble, if any, to w.
	NewEncoder(w io.Writer) (Encoder, error)
}

// Encoder writes events into one file.
type Encoder interface {
	// Encode writes events, holding nothing back: a reader could decode all that
	// was written so far. With an EventErrors, the other events were written.
	Encode(events []event.Event) error
}
