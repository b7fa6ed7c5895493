// Package event defines what flows through the agent: events, and the batches
// that own their memory.
package event

import "unsafe"

// Event is an opaque body with headers. It is immutable once a channel has it,
// and both slices are recycled when its lease is committed. Header strings are
// ordinary garbage-collected strings and may be kept.
type Event struct {
	Headers Headers
	Body    []byte
}

// What an event and a header take in memory besides their text.
const (
	eventBytes  = int(unsafe.Sizeof(Event{}))
	headerBytes = int(unsafe.Sizeof(Header{}))
)

// Cost is what the event takes in memory, and so what it counts for in a Size.
func (e *Event) Cost() int { return eventBytes + headerBytes*len(e.Headers) + e.Bytes() }

// Bytes is the length of the body and the headers' text.
func (e *Event) Bytes() int {
	n := len(e.Body)
	for i := range e.Headers {
		n += len(e.Headers[i].Key) + len(e.Headers[i].Value)
	}
	return n
}

// Header is one key and its value.
type Header struct{ Key, Value string }

// Headers holds each key at most once. Events often share one slice, so it is
// never changed in place: use Batch.SetHeader.
type Headers []Header

// Get returns the value of key, and whether it is present.
func (h Headers) Get(key string) (string, bool) {
	if i := h.index(key); i >= 0 {
		return h[i].Value, true
	}
	return "", false
}

func (h Headers) index(key string) int {
	for i := range h {
		if h[i].Key == key {
			return i
		}
	}
	return -1
}

// AppendText appends the headers as Java prints a map: {a=1, b=2}.
func (h Headers) AppendText(dst []byte) []byte {
	dst = append(dst, '{')
	for i, header := range h {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(append(append(dst, header.Key...), '='), header.Value...)
	}
	return append(dst, '}')
}

// Size is an amount of events and their cost in bytes, or a limit on one.
type Size struct{ Events, Bytes int }

// Plus returns the sum of two sizes.
func (s Size) Plus(o Size) Size { return Size{s.Events + o.Events, s.Bytes + o.Bytes} }

// Minus returns the difference of two sizes.
func (s Size) Minus(o Size) Size { return Size{s.Events - o.Events, s.Bytes - o.Bytes} }

// Min returns the stricter of two limits, in each dimension.
func (s Size) Min(o Size) Size { return Size{min(s.Events, o.Events), min(s.Bytes, o.Bytes)} }

// Within reports whether s exceeds limit in neither dimension.
func (s Size) Within(limit Size) bool { return s.Events <= limit.Events && s.Bytes <= limit.Bytes }

// SizeOf measures events.
func SizeOf(events []Event) Size {
	size := Size{Events: len(events)}
	for i := range events {
		size.Bytes += events[i].Cost()
	}
	return size
}

// Fit measures the longest prefix of events that is within limit. It may be empty.
func Fit(events []Event, limit Size) Size {
	var size Size
	for size.Events < min(len(events), limit.Events) {
		bytes := size.Bytes + events[size.Events].Cost()
		if bytes > limit.Bytes {
			break
		}
		size = Size{size.Events + 1, bytes}
	}
	return size
}
