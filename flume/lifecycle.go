package flume

import "context"

// Lifecycle is shared by sources, sinks, interceptors and selectors.
//
// A constructor only checks options and reads what they name, such as a
// keystore: it opens no socket, creates no file and starts no goroutine. An
// instance is opened at most once; a restart or reload builds another.
type Lifecycle interface {
	// Open claims what is local: ports, folders, locks. An error ends a first
	// start or undoes a reload, so a peer that is merely down is not one, and
	// Open does not wait for peers. It leaves nothing open when it fails. ctx
	// covers the call alone.
	Open(ctx context.Context) error
	// Close saves state and frees everything, goroutines included. It is called
	// once after a successful Open, when no other call is under way, and also
	// after a panic. The agent stops waiting for it when ctx ends.
	Close(ctx context.Context) error
}

// Stateless is embedded by a component with nothing to open or close.
type Stateless struct{}

// Open does nothing.
func (Stateless) Open(context.Context) error { return nil }

// Close does nothing.
func (Stateless) Close(context.Context) error { return nil }
