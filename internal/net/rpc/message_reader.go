package rpc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

const (
	// readAhead covers two of the 8 KiB pieces that Java sends. Longer reads bypass it.
	readAhead = 16 << 10
	// A declared length is believed up to the size of the connection's earlier
	// messages, within these bounds, and beyond that only in proportion to the bytes that have come.
	leastTrusted, mostTrusted = 16 << 10, 1 << 20
	trustFactor               = 8
	// freeAllowance is what decoding may allocate without asking the meter.
	freeAllowance = 64 << 10
)

// errTooLarge is a message that is, or says that it is, beyond the limit.
var errTooLarge = errors.New("the message is too large")

// Meter is told what a message costs as it arrives.
type Meter interface {
	// Expect says how large the message may become.
	Expect(n int)
	// Reserve waits until n more bytes may be allocated.
	Reserve(n int) error
	// Received notes progress.
	Received(n int) error
}

// MessageReader reads a connection's messages, each into one recycled buffer from
// which the bodies of its events are then cut.
type MessageReader struct {
	in    *bufio.Reader
	limit int
	meter Meter
	// trusted spares a steady sender the copies of a buffer that grows.
	trusted int

	owner   *flume.Batch
	data    []byte
	size    int
	decoded int
	reader  wire.Reader
	extend  func(int) (int, error)
	number  [4]byte
}

// NewMessageReader returns a reader for messages of up to limit bytes. The meter may be nil.
func NewMessageReader(r io.Reader, limit int, meter Meter) *MessageReader {
	in := &MessageReader{in: bufio.NewReaderSize(r, readAhead), limit: limit, meter: meter, trusted: leastTrusted}
	if meter == nil {
		in.meter = unmetered{}
	}
	in.extend = in.extendAllowance
	return in
}

type unmetered struct{}

func (unmetered) Expect(int)         {}
func (unmetered) Reserve(int) error  { return nil }
func (unmetered) Received(int) error { return nil }

// Await waits for the first byte of a message, or returns io.EOF.
func (in *MessageReader) Await() error {
	_, err := in.in.Peek(1)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF // Peers close without ending their zlib stream.
	}
	return err
}

// Int32 reads a number of the framing, which is not kept with the message.
func (in *MessageReader) Int32() (int32, error) {
	if err := in.count(int64(len(in.number))); err != nil {
		return 0, err
	}
	err := in.fill(in.number[:])
	return int32(binary.BigEndian.Uint32(in.number[:])), err
}

// ReadPiece reads a length and that many bytes of the message, of which more pieces follow.
func (in *MessageReader) ReadPiece(more int) error {
	length, err := in.Int32()
	if err != nil {
		return err
	}
	if err := in.count(int64(uint32(length))); err != nil {
		return err
	}
	end := len(in.data) + int(length)
	guess := int(min(int64(end)+int64(more)*int64(length), int64(in.limit)))
	for len(in.data) < end {
		if len(in.data) == cap(in.data) {
			if err := in.grow(guess); err != nil {
				return err
			}
		}
		start := len(in.data)
		in.data = in.data[:min(end, cap(in.data))]
		if err := in.fill(in.data[start:]); err != nil {
			return err
		}
	}
	return nil
}

func (in *MessageReader) count(n int64) error {
	if n > int64(in.limit-in.size) {
		return fmt.Errorf("%w: it declares %d bytes or more, and the limit is %d", errTooLarge, int64(in.size)+n, in.limit)
	}
	in.size += int(n)
	return nil
}

// grow moves the message to a larger buffer, given a guess at its final size.
func (in *MessageReader) grow(guess int) error {
	size := min(max(guess, 2*len(in.data)), max(in.trusted, trustFactor*len(in.data)))
	size = min(1<<bits.Len(uint(size-1)), in.limit)
	in.meter.Expect(guess)
	if err := in.meter.Reserve(size - cap(in.data)); err != nil {
		return err
	}
	owner := flume.NewBatch(0)
	in.data = append(owner.Alloc(size)[:0], in.data...)
	if in.owner != nil {
		in.owner.Release()
	}
	in.owner = owner
	return nil
}

func (in *MessageReader) fill(p []byte) error {
	for len(p) > 0 {
		n, err := in.in.Read(p)
		p = p[n:]
		if err == nil {
			err = in.meter.Received(n)
		}
		switch {
		case err == nil || len(p) == 0:
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("the peer stalled in the middle of a message: %w", err)
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the peer left in the middle of a message: %w", io.ErrUnexpectedEOF)
		default:
			return err
		}
	}
	return nil
}

// Message returns a reader of the pieces read, joined.
func (in *MessageReader) Message() *wire.Reader {
	in.reader = wire.NewReader(in.data, freeAllowance)
	in.reader.Extend = in.extend
	return &in.reader
}

// extendAllowance holds the decoded events and headers to the message's limit too.
func (in *MessageReader) extendAllowance(n int) (int, error) {
	if in.decoded+n > in.limit {
		return 0, fmt.Errorf("%w: %w", errTooLarge, wire.ErrTooMany)
	}
	n = max(n, freeAllowance)
	in.decoded += n
	return n, in.meter.Reserve(n)
}

// NewBatch returns an empty batch for n events, which keeps the message's bytes alive.
func (in *MessageReader) NewBatch(n int) *flume.Batch {
	if in.owner == nil {
		return flume.NewBatch(n)
	}
	return in.owner.View(n)
}

// Discard lets go of the message, and readies the reader for the next.
func (in *MessageReader) Discard() {
	if in.owner != nil {
		in.owner.Release()
	}
	in.trusted = min(max(in.trusted, cap(in.data)), mostTrusted)
	in.owner, in.data, in.size, in.decoded, in.reader = nil, nil, 0, 0, wire.Reader{}
}

// StartPiece appends room for the length of a piece, as ReadPiece reads it, and returns where the piece starts.
func StartPiece(dst []byte) (_ []byte, start int) { return append(dst, 0, 0, 0, 0), len(dst) + 4 }

// EndPiece fills in the length of the piece that runs from start to the end of dst.
func EndPiece(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}
