// Package wire is what the decoders of Flume's binary encodings share: a cursor
// that checks every length and count, and the assembly of headers.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Errors of a Reader.
var (
	ErrTruncated = errors.New("the data ends in the middle of a value")
	ErrTooMany   = errors.New("there are too many events and headers for one request")
)

// Reader is a cursor over a whole message. Its first error sticks and every
// later read gives zeroes, so a decoder checks Err once, at its end.
type Reader struct {
	// Extend, if set, is asked for at least n more bytes of allowance when that runs out.
	Extend func(n int) (granted int, err error)

	data      []byte
	at        int
	allowance int
	err       error
}

// NewReader returns a reader of data. The allowance bounds, in bytes, what its
// counts may have the decoder allocate: two bytes on the wire make a whole event.
func NewReader(data []byte, allowance int) Reader { return Reader{data: data, allowance: allowance} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail records err, unless there is an earlier one, and skips the rest.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

// Len returns the number of bytes left.
func (r *Reader) Len() int { return len(r.data) - r.at }

// Rest returns the bytes left, without reading them.
func (r *Reader) Rest() []byte { return r.data[r.at:] }

// Take returns the next n bytes, without copying.
func (r *Reader) Take(n int64) []byte {
	if uint64(n) > uint64(r.Len()) {
		r.Fail(ErrTruncated)
		return nil
	}
	start, end := r.at, r.at+int(n)
	r.at = end
	return r.data[start:end:end]
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.at >= len(r.data) {
		r.Fail(ErrTruncated)
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Int16 reads a big-endian number.
func (r *Reader) Int16() int16 {
	if p := r.Take(2); p != nil {
		return int16(binary.BigEndian.Uint16(p))
	}
	return 0
}

// Int32 reads a big-endian number.
func (r *Reader) Int32() int32 {
	if p := r.Take(4); p != nil {
		return int32(binary.BigEndian.Uint32(p))
	}
	return 0
}

// Uvarint reads a base-128 number.
func (r *Reader) Uvarint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		return uint64(r.Byte())
	}
	// The length of most log lines takes two bytes.
	if rest := r.data[r.at:]; len(rest) > 1 && rest[1] < 0x80 {
		r.at += 2
		return uint64(rest[0]&0x7f) | uint64(rest[1])<<7
	}
	n, width := binary.Uvarint(r.data[r.at:])
	if width <= 0 {
		r.Fail(ErrTruncated)
		return 0
	}
	r.at += width
	return n
}

// Varint reads a zigzag base-128 number.
func (r *Reader) Varint() int64 {
	n := r.Uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// Count checks a declared number of items, each a byte or more on the wire and
// cost bytes in memory. It returns n, or 0 if n cannot be right or afforded.
func (r *Reader) Count(n int64, cost int) int {
	if uint64(n) > uint64(r.Len()) {
		r.Fail(fmt.Errorf("%d items are declared in %d bytes: %w", n, r.Len(), ErrTruncated))
		return 0
	}
	r.allowance -= int(n) * cost
	if r.allowance < 0 {
		extended := r.extend()
		if !extended {
			return 0
		}
	}
	return int(n)
}

func (r *Reader) extend() bool {
	granted, err := 0, ErrTooMany
	if r.Extend != nil {
		granted, err = r.Extend(-r.allowance)
	}
	r.allowance += granted
	if err != nil {
		r.Fail(err)
	}
	return err == nil
}
