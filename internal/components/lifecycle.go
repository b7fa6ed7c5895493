// Package components holds the contracts between the agent and its sources,
// channels, sinks, interceptors, selectors and serializers. The types that
// fulfil them live in the packages below, and are listed in catalog.
package components

import "context"

// Default limits on input. Each is a key of the components that it applies to.
const (
	DefaultMaxEventSize   = 16 << 20
	DefaultMaxRequestSize = 64 << 20
)

// Lifecycle is shared by sources, channels and sinks.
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
	// once after a successful Open, when no other call is under way.
	Close() error
}

// Stateless is embedded by a component with nothing to open or close.
type Stateless struct{}

// Open does nothing.
func (Stateless) Open(context.Context) error { return nil }

// Close does nothing.
func (Stateless) Close() error { return nil }
