package wal

import (
	"slices"

	"github.com/klauspost/compress/s2"

	"flume-agent/flume"
)

// A payload's first byte says how its events are stored. The disk is what
// limits a busy channel, and log lines shrink to a third in less time than it takes to sync them.
const (
	plain byte = iota
	compressed
)

// Events that take up less gain too little, and the upper bound limits what a reader allocates.
const leastToCompress, mostToCompress = 4 << 10, 2 * maxRecordBytes

// pack compresses the plain payload that runs from start to the end of buffer, if that pays.
func pack(buffer []byte, start int) []byte {
	size := len(buffer) - start - 1
	if size < leastToCompress || size > mostToCompress {
		return buffer
	}
	buffer = slices.Grow(buffer, s2.MaxEncodedLen(size))
	block := s2.EncodeSnappy(buffer[len(buffer):cap(buffer)], buffer[start+1:])
	if len(block) > size-size/8 {
		return buffer
	}
	return append(append(buffer[:start], compressed), block...)
}

// unpack returns a payload's encoded events, in memory that lives as long as batch, as the payload's must.
func unpack(batch *flume.Batch, payload []byte) (events []byte, ok bool) {
	if len(payload) == 0 {
		return nil, false
	}
	if payload[0] != compressed {
		return payload[1:], payload[0] == plain
	}
	size, err := s2.DecodedLen(payload[1:])
	if err != nil || size > mostToCompress {
		return nil, false
	}
	events, err = s2.Decode(batch.Alloc(size), payload[1:])
	return events, err == nil
}
