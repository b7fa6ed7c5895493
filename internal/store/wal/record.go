package wal

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

const (
	recordMagic = "\xf1REC"
	frameSize   = 24
	// maxRecordBytes splits a large put, so that damage costs little and a read needs little memory.
	maxRecordBytes = 256 << 10
	// sameHeaders stands in place of a count when an event has the headers of the one before.
	sameHeaders = 0
)

var le = binary.LittleEndian

// checksum is CRC-32C. Its table is made on first use, which an agent without a file channel is spared.
func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}

// frame is what precedes a record's payload. One without a payload is a seal: it
// ends a segment, and says how many events that has.
type frame struct {
	length int
	// events numbers the record's events within their segment.
	events     interval
	payloadSum uint32
}

// put writes the frame at the start of dst. Seeding the checksum with the
// segment's key keeps a frame inside some event's body from passing for one.
func (f frame) put(dst []byte, key uint64) {
	copy(dst, recordMagic)
	le.PutUint32(dst[4:], uint32(f.length))
	le.PutUint32(dst[8:], uint32(f.events.from))
	le.PutUint32(dst[12:], uint32(f.events.len()))
	le.PutUint32(dst[16:], f.payloadSum)
	le.PutUint32(dst[20:], checksum(uint32(key), dst[:20]))
}

func parseFrame(p []byte, key uint64) (frame, bool) {
	first := int(le.Uint32(p[8:]))
	f := frame{int(le.Uint32(p[4:])), interval{first, first + int(le.Uint32(p[12:]))}, le.Uint32(p[16:])}
	return f, string(p[:4]) == recordMagic && le.Uint32(p[20:]) == checksum(uint32(key), p[:20])
}

func sealFrame(key uint64, events int) []byte {
	seal := make([]byte, frameSize)
	frame{events: interval{events, events}}.put(seal, key)
	return seal
}

// payloadHead is what a record says about the put that its events are of.
type payloadHead struct {
	flags byte
	putAt int64
}

// appendRecord appends a record of as many events as fit in room bytes, and
// returns their size. If not even one fits, and none is forced, it appends nothing.
func appendRecord(dst []byte, key uint64, first int, head payloadHead, events []flume.Event, room int, force bool) ([]byte, queue.Size) {
	start := len(dst)
	dst, size := appendPayload(dst, head, events, room, force)
	if size.Events > 0 {
		putFrame(dst[start:], key, interval{first, first + size.Events})
	}
	return dst, size
}

// putFrame fills in the frame of a record.
func putFrame(record []byte, key uint64, events interval) {
	payload := record[frameSize:]
	frame{len(payload), events, checksum(0, payload)}.put(record, key)
}

// appendHead appends an empty frame, and the start of a payload.
func appendHead(dst []byte, head payloadHead) []byte {
	return le.AppendUint64(append(append(dst, make([]byte, frameSize)...), head.flags|timed), uint64(head.putAt))
}

// appendPayload is appendRecord, but leaves the frame empty.
func appendPayload(dst []byte, head payloadHead, events []flume.Event, room int, force bool) ([]byte, queue.Size) {
	start := len(dst)
	dst = appendHead(dst, head)
	var size queue.Size
	var previous flume.Headers
	for i := range events {
		e, mark := &events[i], len(dst)
		if i > 0 && mark-start+len(e.Body) > maxRecordBytes {
			break
		}
		dst = appendEvent(dst, e, previous)
		if len(dst)-start > room && (i > 0 || !force) {
			dst = dst[:mark]
			break
		}
		size, previous = queue.Size{Events: i + 1, Bytes: size.Bytes + queue.Cost(e)}, e.Headers
	}
	if size.Events == 0 {
		return dst[:start], size
	}
	return pack(dst, start+frameSize), size
}

func appendEvent(dst []byte, e *flume.Event, previous flume.Headers) []byte {
	if slices.Equal(e.Headers, previous) {
		return appendField(append(dst, sameHeaders), e.Body)
	}
	dst = binary.AppendUvarint(dst, uint64(len(e.Headers))+1)
	for _, h := range e.Headers {
		dst = appendField(appendField(dst, h.Key), h.Value)
	}
	return appendField(dst, e.Body)
}

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// decodePayload adds a payload's events to batch, with bodies that may point into it.
func decodePayload(batch *flume.Batch, payload []byte) bool {
	events, ok := unpack(batch, payload)
	d := decoder{rest: events, failed: !ok}
	var headers flume.Headers
	for len(d.rest) > 0 {
		if n := d.count(); n != sameHeaders {
			headers = batch.NewHeaders(n - 1)
			for range n - 1 {
				headers = append(headers, flume.Header{Key: batch.Text(d.field()), Value: batch.Text(d.field())})
			}
		}
		batch.Add(headers, d.field())
	}
	return !d.failed
}

// decoder yields zero values after its first failure.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) number() uint64 {
	n, width := binary.Uvarint(d.rest)
	if width <= 0 {
		*d = decoder{failed: true}
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

// event reads an event's number, or a number of events.
func (d *decoder) event() int { return d.atMost(d.number(), math.MaxUint32) }

// count reads a number of things that each take at least a byte.
func (d *decoder) count() int {
	n := d.number()
	return d.atMost(n, len(d.rest))
}

func (d *decoder) atMost(n uint64, limit int) int {
	if n > uint64(limit) {
		*d = decoder{failed: true}
		return 0
	}
	return int(n)
}

func (d *decoder) field() []byte {
	n := d.count()
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}
