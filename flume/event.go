package flume

// Event is an opaque body with headers. It is immutable once a channel has it,
// and both slices are recycled when it has been delivered. Header strings are
// ordinary garbage-collected strings and may be kept.
type Event struct {
	Headers Headers
	Body    []byte
}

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
