package queue

import (
	"unsafe"

	"flume-agent/flume"
)

// Cost is what an event takes in memory, and so what it counts for against a channel's byte limits.
func Cost(e *flume.Event) int {
	return int(unsafe.Sizeof(*e)) + int(unsafe.Sizeof(flume.Header{}))*len(e.Headers) + e.Bytes()
}

// Size is an amount of events and their cost in bytes, or a limit on one.
type Size struct{ Events, Bytes int }

// Content returns the bytes of the events' bodies and headers. Each header counts
// with its overhead, since taking that out would need a look at every event.
func (s Size) Content() int64 { return int64(s.Bytes - s.Events*int(unsafe.Sizeof(flume.Event{}))) }

// Plus returns the sum of two sizes.
func (s Size) Plus(o Size) Size { return Size{s.Events + o.Events, s.Bytes + o.Bytes} }

// Minus returns the difference of two sizes.
func (s Size) Minus(o Size) Size { return Size{s.Events - o.Events, s.Bytes - o.Bytes} }

// Min returns the stricter of two limits, in each dimension.
func (s Size) Min(o Size) Size { return Size{min(s.Events, o.Events), min(s.Bytes, o.Bytes)} }

// Within reports whether s exceeds limit in neither dimension.
func (s Size) Within(limit Size) bool { return s.Events <= limit.Events && s.Bytes <= limit.Bytes }

// SizeOf measures events.
func SizeOf(events []flume.Event) Size {
	size := Size{Events: len(events)}
	for i := range events {
		size.Bytes += Cost(&events[i])
	}
	return size
}

// Fit measures the longest prefix of events that is within limit. It may be empty.
func Fit(events []flume.Event, limit Size) Size {
	var size Size
	for size.Events < min(len(events), limit.Events) {
		bytes := size.Bytes + Cost(&events[size.Events])
		if bytes > limit.Bytes {
			break
		}
		size = Size{size.Events + 1, bytes}
	}
	return size
}
