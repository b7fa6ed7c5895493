package wire

import (
	"unsafe"

	"flume-agent/flume"
)

// What a decoded item occupies, for Reader.Count.
const (
	EventCost  = int(unsafe.Sizeof(flume.Event{}))
	HeaderCost = int(unsafe.Sizeof(flume.Header{}))
)

// Headers assembles the headers of a batch's next event. Neighbours mostly
// repeat each other, so it shares the previous event's strings, or its whole slice.
type Headers struct {
	batch    *flume.Batch
	previous flume.Headers
	// own is nil while the pairs so far are the first of previous.
	own     flume.Headers
	count   int
	newKeys bool
}

// NextHeaders starts the headers of the event that will be added to batch next.
func NextHeaders(batch *flume.Batch) Headers {
	h := Headers{batch: batch}
	if n := len(batch.Events); n > 0 {
		h.previous = batch.Events[n-1].Headers
	}
	return h
}

// Add copies in one pair, after which at least more are to come.
func (h *Headers) Add(key, value []byte, more int) {
	var pair flume.Header
	known := h.count < len(h.previous)
	if known {
		pair = h.previous[h.count]
	}
	sameKey, sameValue := known && pair.Key == string(key), pair.Value == string(value)
	h.count++
	if h.own == nil {
		if sameKey && sameValue {
			return
		}
		h.own = append(h.batch.NewHeaders(h.count+more), h.previous[:h.count-1]...)
	}
	if !sameKey {
		pair.Key, h.newKeys = h.batch.Text(key), true
	}
	if !sameValue {
		pair.Value = h.batch.Text(value)
	}
	h.own = append(h.own, pair)
}

// Done returns the headers. A key that came twice has its last value, as in a Java map.
func (h *Headers) Done() flume.Headers {
	switch {
	case h.count == 0:
		return nil
	case h.own == nil:
		return h.previous[:h.count:h.count]
	case h.newKeys && mayRepeat(h.own):
		return withoutRepeats(h.own)
	}
	return h.own
}

// mayRepeat compares every pair of keys only while that is cheaper than a map.
func mayRepeat(headers flume.Headers) bool {
	const few = 32
	if len(headers) > few {
		return true
	}
	for i := range headers {
		if _, found := headers[:i].Get(headers[i].Key); found {
			return true
		}
	}
	return false
}

func withoutRepeats(headers flume.Headers) flume.Headers {
	kept, places := headers[:0], map[string]int{}
	for _, pair := range headers {
		if i, seen := places[pair.Key]; seen {
			kept[i] = pair
		} else {
			places[pair.Key] = len(kept)
			kept = append(kept, pair)
		}
	}
	return kept
}
