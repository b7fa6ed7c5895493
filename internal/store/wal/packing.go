package wal

import (
	"github.com/klauspost/compress/s2"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// A payload's first byte is flags that say what follows.
const (
	// compressed pays because the disk is what limits a busy channel, and log lines shrink to a third in less time than it takes to sync them.
	compressed byte = 1 << iota
	// timed says that the time of the put comes before the events. Version 1 lacks it.
	timed
	// noted says that the events belong to the put that the last note leads.
	noted
	// isNote says that a note takes the place of the time and the events.
	isNote
	// afterSync says that all before the record was synced when it was written.
	afterSync
)

// headSize is the size of the flags and the time.
const headSize = 9

// Events that take up less gain too little, and the upper bound limits what a reader allocates.
const leastToCompress, mostToCompress = 4 << 10, 2 * maxRecordBytes

// pack compresses the events of the payload that runs from start to the end of buffer, if that pays.
func pack(buffer []byte, start int) []byte {
	size := len(buffer) - start - headSize
	if size < leastToCompress || size > mostToCompress {
		return buffer
	}
	buffer = queue.Grow(buffer, s2.MaxEncodedLen(size))
	block := s2.EncodeSnappy(buffer[len(buffer):cap(buffer)], buffer[start+headSize:])
	if len(block) > size-size/8 {
		return buffer
	}
	buffer[start] |= compressed
	return append(buffer[:start+headSize], block...)
}

// unpack returns a payload's encoded events, in memory that lives as long as batch, as the payload's must.
func unpack(batch *flume.Batch, payload []byte) (events []byte, ok bool) {
	_, events, ok = splitPayload(payload)
	if !ok || payload[0]&compressed == 0 {
		return events, ok
	}
	size, err := s2.DecodedLen(events)
	if err != nil || size > mostToCompress {
		return nil, false
	}
	events, err = s2.Decode(batch.Alloc(size), events)
	return events, err == nil
}

// splitPayload returns the time of the put in Unix milliseconds, or 0 if the payload has none, and its events as they are stored.
func splitPayload(payload []byte) (putAt int64, events []byte, ok bool) {
	switch {
	case len(payload) == 0 || payload[0]&isNote != 0:
		return 0, nil, false
	case payload[0]&timed == 0:
		return 0, payload[1:], true
	case len(payload) < headSize:
		return 0, nil, false
	}
	return int64(le.Uint64(payload[1:])), payload[headSize:], true
}
