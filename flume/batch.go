package flume

import (
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Batch is a run of events together with the memory behind them, which is
// recycled when the last reference is released. A batch that is never released
// is merely collected.
//
// One goroutine builds a batch. Once it is shared only Retain, Release, View
// and reading Events are allowed.
type Batch struct {
	// Events may be appended to, filtered and rewritten while the batch is built.
	// A body comes from Alloc, or is memory that nobody changes.
	Events []Event
	// Singly says that Flume's source of this kind puts its events one at a time.
	// Only a Java interceptor can tell, since Flume then calls another of its methods.
	Singly bool
	// Cursor is where the source is once the batch is stored. See [Cursors].
	Cursor Cursor

	refs    atomic.Int32
	parent  *Batch
	adopted []*Batch
	events  *chunk[Event]
	bytes   arena[byte]
	headers arena[Header]
	text    strings.Builder
	// edits is the latest calls of SetHeader, as a ring.
	edits  [4]headerEdit
	edited uint
}

// headerEdit remembers a SetHeader, since neighbours mostly repeat it.
type headerEdit struct {
	before, after Headers
	set           Header
}

var batchPool = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch with one reference and room for n events.
func NewBatch(n int) *Batch {
	b, _ := batchPool.Get().(*Batch)
	b.refs.Store(1)
	b.events = eventPool.get(n)
	b.Events = b.events.data
	return b
}

// View returns an empty batch for some of b's events. It keeps b's memory alive.
func (b *Batch) View(n int) *Batch {
	view := NewBatch(n)
	view.parent = b.Retain()
	return view
}

// Adopt takes over a reference to other, whose memory then lives as long as b.
// So several goroutines can work on b's events, each allocating from a batch of its own.
func (b *Batch) Adopt(other *Batch) { b.adopted = append(b.adopted, other) }

// Retain adds a reference.
func (b *Batch) Retain() *Batch {
	b.refs.Add(1)
	return b
}

// Release drops a reference. [Output.Put] and [Output.Offer] take over the
// caller's, and an interceptor is given none, so few components call it.
func (b *Batch) Release() {
	switch refs := b.refs.Add(-1); {
	case refs > 0:
		return
	case refs < 0:
		panic("flume: batch released twice")
	}
	if cap(b.Events) > cap(b.events.data) {
		b.events.data = b.Events
	}
	clear(b.events.data[:cap(b.events.data)])
	eventPool.put(b.events)
	b.bytes.release(&bytePool, poison)
	b.headers.release(&headerPool, func(h []Header) { clear(h) })
	for _, other := range b.adopted {
		other.Release()
	}
	clear(b.adopted)
	b.adopted = b.adopted[:0]
	parent := b.parent
	b.Events, b.Singly, b.Cursor, b.events, b.parent = nil, false, Cursor{}, nil, nil
	clear(b.edits[:])
	b.text.Reset()
	batchPool.Put(b)
	if parent != nil {
		parent.Release()
	}
}

// Alloc returns n bytes, not zeroed, that live as long as the batch. Read into
// them and cut bodies out of them. A power of two wastes nothing.
func (b *Batch) Alloc(n int) []byte { return b.bytes.alloc(&bytePool, n) }

// Add appends an event without copying.
func (b *Batch) Add(headers Headers, body []byte) {
	b.Events = append(b.Events, Event{headers, body})
}

// Copy returns a copy of p that lives as long as the batch.
func (b *Batch) Copy(p []byte) []byte { return append(b.Alloc(len(p))[:0], p...) }

// NewHeaders returns empty headers to append up to n pairs to.
func (b *Batch) NewHeaders(n int) Headers { return b.headers.alloc(&headerPool, n)[:0] }

// Text returns p as a string for a header, allocating per batch and not per call.
func (b *Batch) Text(p []byte) string {
	if b.text.Cap()-b.text.Len() < len(p) {
		next := max(len(p), min(2*b.text.Cap(), 4<<10), 32)
		b.text.Reset()
		b.text.Grow(next)
	}
	start := b.text.Len()
	b.text.Write(p)
	return b.text.String()[start:]
}

// SetHeader gives e, one of the batch's events, new headers with key set to value.
func (b *Batch) SetHeader(e *Event, key, value string) {
	for i := range b.edits {
		edit := &b.edits[(b.edited-uint(i))%uint(len(b.edits))]
		if edit.after != nil && sameSlice(edit.before, e.Headers) && edit.set.Value == value && edit.set.Key == key {
			e.Headers = edit.after
			return
		}
	}
	after := append(b.NewHeaders(len(e.Headers)+1), e.Headers...)
	if i := after.index(key); i >= 0 {
		after[i].Value = value
	} else {
		after = append(after, Header{key, value})
	}
	b.edited++
	b.edits[b.edited%uint(len(b.edits))] = headerEdit{e.Headers, after, Header{key, value}}
	e.Headers = after
}

func sameSlice(a, b Headers) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Footprint returns the bytes that the batch keeps in memory. It leaves
// headers out: they grow with the events, and a copy would not shrink them.
func (b *Batch) Footprint() int {
	n := b.bytes.held + cap(b.Events)*int(unsafe.Sizeof(Event{}))
	if b.parent != nil {
		n += b.parent.Footprint()
	}
	for _, other := range b.adopted {
		n += other.Footprint()
	}
	return n
}
