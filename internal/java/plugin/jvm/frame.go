package jvm

import (
	"encoding/binary"
	"fmt"
	"io"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// A frame is four big-endian 32-bit numbers and a payload: the payload's length, the Op, the
// session, and the call that a reply answers. In a payload, text and lists follow their lengths.
const (
	headerSize = 16
	maxPayload = 256 << 20
)

// Op says what a frame is. Op.java has the same list.
type Op int32

// The frames of the JVM as a whole, and of every session.
const (
	// hello is the JVM's first frame: Java's version, and a class of Flume's that is missing, if any.
	hello Op = iota
	reply
	// failure answers a call with an exception.
	failure
	// counters comes each second: the kind, component, name and value of each counter.
	counters
	exit
	check
	open
	start
	stop
	// work is a request of the plugin's own kind.
	work
	// stuck names a method that does not return, with its stack, or else says that all have returned.
	stuck
	// Threw is an exception from a plugin's own thread. Without one, that thread works again.
	Threw

	// Put is a source's events, which it waits to have accepted.
	Put
	// Events is for a sink: whether none are pending, the slot of its Watermark, the number of the first, and the events.
	Events
	// Recall asks a sink to end its open transactions, and to begin no more.
	Recall
	// Committed is ranges of the numbers that a sink has committed. It is not sent for every commit that moves the Watermark.
	Committed
	// Starved says that a sink wants more events for an open transaction.
	Starved
	// Returned says that a sink has given up all that it has not committed, with the exception if there was one.
	Returned
)

// Message is a frame for the JVM, as it is built.
type Message struct{ frame []byte }

// NewMessage returns a message with no payload.
func NewMessage() *Message { return &Message{make([]byte, headerSize, 256)} }

// Reset empties the payload. It keeps the memory, unless a rare large batch has grown it.
func (m *Message) Reset() *Message {
	const kept = 1 << 20
	if cap(m.frame) > kept {
		m.frame = NewMessage().frame
	}
	m.frame = m.frame[:headerSize]
	return m
}

// Payload returns what has been added.
func (m *Message) Payload() []byte { return m.frame[headerSize:] }

// Int adds 32 bits.
func (m *Message) Int(n int) *Message {
	m.frame = binary.BigEndian.AppendUint32(m.frame, uint32(n))
	return m
}

// Long adds 64 bits.
func (m *Message) Long(n int64) *Message {
	m.frame = binary.BigEndian.AppendUint64(m.frame, uint64(n))
	return m
}

// Flag adds a boolean.
func (m *Message) Flag(set bool) *Message {
	if set {
		return m.Int(1)
	}
	return m.Int(0)
}

// Bytes adds p.
func (m *Message) Bytes(p []byte) *Message {
	m.Int(len(p))
	m.frame = append(m.frame, p...)
	return m
}

// Text adds s.
func (m *Message) Text(s string) *Message {
	m.Int(len(s))
	m.frame = append(m.frame, s...)
	return m
}

// Texts adds a list.
func (m *Message) Texts(all []string) *Message {
	m.Int(len(all))
	for _, s := range all {
		m.Text(s)
	}
	return m
}

func (m *Message) seal(op Op, session, call int32) ([]byte, error) {
	size := len(m.Payload())
	if size > maxPayload {
		return nil, fmt.Errorf("%d bytes are too many for one call to a Java plugin; the limit is %d MiB", size, maxPayload>>20)
	}
	for i, n := range [...]int32{int32(size), int32(op), session, call} {
		binary.BigEndian.PutUint32(m.frame[4*i:], uint32(n))
	}
	return m.frame, nil
}

// Frame is a message from the JVM. As with any wire.Reader, the first error sticks.
type Frame struct {
	wire.Reader
	Op            Op
	session, call int32
	// Memory is an empty batch that owns the payload. Whoever is given the frame releases it.
	Memory *flume.Batch
}

func readFrame(from io.Reader, header *[headerSize]byte) (*Frame, error) {
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return nil, err
	}
	fields := wire.NewReader(header[:], 0)
	size := fields.Int32()
	if size < 0 || size > maxPayload {
		return nil, fmt.Errorf("a frame claims %d bytes", size)
	}
	f := &Frame{Op: Op(fields.Int32()), session: fields.Int32(), call: fields.Int32(), Memory: flume.NewBatch(0)}
	payload := f.Memory.Alloc(int(size))
	if _, err := io.ReadFull(from, payload); err != nil {
		return nil, err
	}
	f.Reader = wire.NewReader(payload, 0)
	return f, nil
}

// Int reads 32 bits.
func (f *Frame) Int() int { return int(f.Int32()) }

// Long reads 64 bits.
func (f *Frame) Long() int64 { return int64(f.Int32())<<32 | int64(uint32(f.Int32())) }

// Flag reads a boolean.
func (f *Frame) Flag() bool { return f.Int32() != 0 }

// Bytes reads bytes that live as long as Memory.
func (f *Frame) Bytes() []byte { return f.Take(int64(f.Int32())) }

// Text reads a string.
func (f *Frame) Text() string { return string(f.Bytes()) }
