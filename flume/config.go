package flume

import (
	"fmt"
	"iter"
)

// Config is the keys below one prefix, such as a1.sinks.k1, and the place to
// report problems with them. Its methods take keys relative to the prefix; "" is
// the prefix itself. It is for use during the constructor only.
type Config interface {
	// FullKey returns key as it is written in the file.
	FullKey(key string) string
	// Has reports whether key is set.
	Has(key string) bool
	// Keys yields the keys that are set below the prefix, in alphabetical order.
	Keys() iter.Seq[string]
	// Sub returns the keys below key.
	Sub(key string) Config
	// Value returns the value of the prefix itself, or else the default of the option that this Config is.
	Value() string
	// Decode fills the struct that options points to, as [Define] describes. It
	// reports every problem, and returns false if one was an error.
	Decode(options any) bool
	// Skip keeps the prefix and the keys below it from being reported as unknown.
	Skip()

	// Notef reports a fact about key.
	Notef(key, format string, args ...any)
	// Warnf reports a likely mistake that does not stop the agent.
	Warnf(key, format string, args ...any)
	// Errorf reports a mistake that stops the agent from starting.
	Errorf(key, format string, args ...any)
	// Fail reports err as such a mistake, against its key if it is a [KeyError].
	Fail(err error)
}

// KeyError is a constructor's complaint about one key.
type KeyError struct {
	Key string
	Err error
}

// Invalidf returns a [KeyError].
func Invalidf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Errorf(format, args...)}
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// NoEffect is an option that is accepted and does nothing, such as a thread count. Its help says why.
type NoEffect struct{}

// Unsupported is an option that is an error when set to anything but its default. Its help is the message.
type Unsupported struct{}

// Secret is an option that fmt, JSON and the log show as [secret]. Convert it to a
// string to use it, and keep that string out of errors and logs. The value still shows
// where fmt prints an unexported field of a struct, and where JSON has it as a map's key.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString hides the value from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the value from encoders.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
