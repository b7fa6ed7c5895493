package avro

import (
	"encoding/binary"
	"errors"

	"flume-agent/internal/format/wire"
)

var (
	errMismatch   = errors.New("a value does not fit the schema")
	errTooComplex = errors.New("there are too many values, or they are nested too deeply")
)

// Limits that keep a recursive schema, or one of types that take no bytes, from running away.
const (
	maxReadDepth  = 10_000
	maxMatchDepth = 1_000
	valuesPerByte = 64
	spareValues   = 1 << 16
)

// Matches reports whether data is exactly one value of the schema. One bad
// record makes the rest of a container's block unreadable.
func (s *Schema) Matches(data []byte) bool {
	c := skipper{rest: data, values: spareValues + valuesPerByte*len(data), strict: true}
	return c.value(s, maxMatchDepth) && len(c.rest) == 0
}

// measure returns the length of the value at the front of data.
func (s *Schema) measure(data []byte) (n int, ok bool) {
	c := skipper{rest: data, values: spareValues + valuesPerByte*len(data)}
	ok = c.value(s, maxReadDepth)
	return len(data) - len(c.rest), ok
}

// skipper passes over encoded values without decoding them. A method that fails sets err.
type skipper struct {
	rest []byte
	// values is how many more may be passed.
	values int
	// strict checks all that a decoder would, and not only where values end.
	strict bool
	err    error
}

func (c *skipper) fail(err error) bool {
	c.err = err
	return false
}

func (c *skipper) long() (value int64, ok bool) {
	value, n := binary.Varint(c.rest)
	switch {
	case n == 0:
		return 0, c.fail(wire.ErrTruncated)
	case n < 0:
		return 0, c.fail(errMismatch)
	}
	c.rest = c.rest[n:]
	return value, true
}

func (c *skipper) bytes(n int64) bool {
	switch {
	case n < 0:
		return c.fail(errMismatch)
	case n > int64(len(c.rest)):
		return c.fail(wire.ErrTruncated)
	}
	c.rest = c.rest[n:]
	return true
}

// sized passes over a length and that many bytes.
func (c *skipper) sized() bool {
	n, ok := c.long()
	if !ok {
		return false
	}
	return c.bytes(n)
}

func (c *skipper) value(s *Schema, depth int) bool {
	c.values--
	if c.values < 0 || depth < 0 {
		return c.fail(errTooComplex)
	}
	switch s.Kind {
	case Null:
		return true
	case Boolean:
		if c.strict && len(c.rest) > 0 && c.rest[0] > 1 {
			return c.fail(errMismatch)
		}
		return c.bytes(1)
	case Float:
		return c.bytes(4)
	case Double:
		return c.bytes(8)
	case Fixed:
		return c.bytes(s.size)
	case Record:
		for _, field := range s.Parts {
			if !c.value(field, depth-1) {
				return false
			}
		}
		return true
	case Array, Map:
		return c.blocks(s, depth-1)
	}
	n, ok := c.long()
	if !ok {
		return false
	}
	switch s.Kind {
	case Bytes, String:
		return c.bytes(n)
	case Int:
		ok = !c.strict || n == int64(int32(n))
	case Enum:
		ok = !c.strict || uint64(n) < uint64(len(s.Labels))
	case Union:
		if uint64(n) < uint64(len(s.Parts)) {
			return c.value(s.Parts[n], depth-1)
		}
		ok = false
	}
	if !ok {
		return c.fail(errMismatch)
	}
	return true
}

// blocks passes over an array or a map. A negative count is followed by its block's size in bytes.
func (c *skipper) blocks(s *Schema, depth int) bool {
	for {
		count, ok := c.long()
		switch {
		case !ok || count == 0:
			return ok
		case count > 0:
			ok = c.items(s, uint64(count), depth)
		case c.strict:
			_, ok = c.long()
			if ok {
				ok = c.items(s, uint64(-count), depth)
			}
		default:
			ok = c.sized()
		}
		if !ok {
			return false
		}
	}
}

func (c *skipper) items(s *Schema, count uint64, depth int) bool {
	for range count {
		ok := true
		if s.Kind == Map {
			ok = c.sized()
		}
		if ok {
			ok = c.value(s.Parts[0], depth)
		}
		if !ok {
			return false
		}
	}
	return true
}
