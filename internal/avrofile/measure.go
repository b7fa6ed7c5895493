package avrofile

import (
	"encoding/binary"
	"errors"
)

var errRecord = errors.New("a record does not fit the schema")

// Limits that keep a recursive schema, or one of types that take no bytes, from running away.
const (
	maxDepth      = 10_000
	valuesPerByte = 64
	spareValues   = 1 << 16
)

// measure returns the length of the value at the front of data.
func (s *Schema) measure(data []byte) (int, error) {
	c := cursor{rest: data, budget: spareValues + valuesPerByte*len(data)}
	if c.value(s, maxDepth); c.failed {
		return 0, errRecord
	}
	return len(data) - len(c.rest), nil
}

// cursor passes over encoded values. A failure sticks.
type cursor struct {
	rest   []byte
	budget int
	failed bool
}

func (c *cursor) require(ok bool) bool {
	c.failed = c.failed || !ok
	return !c.failed
}

func (c *cursor) long() int64 {
	value, n := binary.Varint(c.rest)
	if c.require(n > 0) {
		c.rest = c.rest[n:]
	}
	return value
}

func (c *cursor) skip(n int64) {
	if c.require(n >= 0 && n <= int64(len(c.rest))) {
		c.rest = c.rest[n:]
	}
}

func (c *cursor) value(s *Schema, depth int) {
	if c.budget--; !c.require(depth > 0 && c.budget > 0) {
		return
	}
	switch s.kind {
	case nullKind:
	case booleanKind:
		c.skip(1)
	case intKind, longKind, enumKind:
		c.long()
	case floatKind:
		c.skip(4)
	case doubleKind:
		c.skip(8)
	case bytesKind, stringKind:
		c.skip(c.long())
	case fixedKind:
		c.skip(int64(s.size))
	case recordKind:
		for _, field := range s.parts {
			c.value(field, depth-1)
		}
	case unionKind:
		if branch := c.long(); c.require(branch >= 0 && branch < int64(len(s.parts))) {
			c.value(s.parts[branch], depth-1)
		}
	case arrayKind, mapKind:
		c.collection(s, depth-1)
	}
}

func (c *cursor) collection(s *Schema, depth int) {
	for count := c.long(); count != 0 && !c.failed; count = c.long() {
		if count < 0 {
			c.skip(c.long()) // This run gives its size.
		}
		for ; count > 0 && !c.failed; count-- {
			if s.kind == mapKind {
				c.skip(c.long())
			}
			c.value(s.parts[0], depth)
		}
	}
}
