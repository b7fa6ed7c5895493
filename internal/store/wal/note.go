package wal

import (
	"encoding/binary"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// appendNoteRecord appends a record without events. events is the size of the put that the note leads, if it leads one.
func appendNoteRecord(dst []byte, key uint64, at int, flags byte, note queue.Note, events int) []byte {
	start := len(dst)
	dst = appendNote(append(append(dst, make([]byte, frameSize)...), flags|isNote), note, events)
	payload := dst[start+frameSize:]
	frame{len(payload), interval{at, at}, checksum(0, payload)}.put(dst[start:], key)
	return dst
}

func appendNote(dst []byte, n queue.Note, events int) []byte {
	dst = appendNumbers(appendField(dst, n.Source), uint64(n.Kind), n.Start, n.Version, n.Logs, uint64(events))
	return appendField(appendField(dst, n.Cursor.Key), n.Cursor.Value)
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func (d *decoder) note() (n queue.Note, events int) {
	n.Source = string(d.field())
	n.Kind, n.Start, n.Version, n.Logs, events = queue.NoteKind(d.number()), d.number(), d.number(), d.number(), d.event()
	n.Cursor = flume.Cursor{Key: string(d.field()), Value: string(d.field())}
	return n, events
}
