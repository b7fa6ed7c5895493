package wal

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"syscall"

	"flume-agent/flume"
)

// windowSize is what is read at once for frames and small payloads.
const windowSize = 8 << 10

// scanner walks a segment's records, and finds its way past damage.
type scanner struct {
	file io.ReaderAt
	key  uint64
	// at is the place of the next record. Nothing past end is read, since it may yet change.
	at, end position

	window      []byte
	windowStart int64
	// unreadable says that the disk failed a read since the last step.
	unreadable bool
}

// step is one record, and whatever was passed over to reach it.
type step struct {
	// events is empty for a note or a seal, and at the end of the segment.
	events interval
	// batch is nil if the payload was not wanted.
	batch *flume.Batch
	// putAt is the time of the batch's put in Unix milliseconds, or 0 if that is not known.
	putAt int64

	// Between the record before and this one lay skipped bytes from offset, and the lost events.
	offset, skipped int64
	lost            interval
	unreadable      bool
}

func (s step) damaged() bool { return s.skipped > 0 || s.lost.len() > 0 }

// damage describes what was passed over, given the events that no longer matter.
func (s step) damage(path string, done intervals) Damage {
	return Damage{Path: path, Offset: s.offset, Bytes: s.skipped, Events: done.lacks(s.lost), unreadable: s.unreadable}
}

func (s *scanner) more() bool { return s.at.offset < s.end.offset }

// next returns the next intact record. It reads and checks the payload only if it is wanted.
func (s *scanner) next(wanted func(interval) bool) (step, error) {
	for offset := s.at.offset; offset+frameSize <= s.end.offset; {
		p, err := s.peek(offset, frameSize)
		if err != nil {
			return step{}, err
		}
		f, ok := parseFrame(p, s.key)
		after := position{offset + frameSize + int64(f.length), f.events.to}
		ok = ok && f.events.from >= s.at.event && after.event <= s.end.event && after.offset <= s.end.offset
		var batch *flume.Batch
		var putAt int64
		if ok && f.events.len() > 0 && wanted(f.events) {
			batch, putAt, err = s.load(f, offset+frameSize)
			if err != nil {
				return step{}, err
			}
			ok = batch != nil
		}
		if ok {
			found := s.advance(offset, f.events, after)
			found.batch, found.putAt = batch, putAt
			return found, nil
		}
		offset, err = s.findMagic(offset + 1)
		if err != nil {
			return step{}, err
		}
	}
	return s.giveUp(), nil
}

// giveUp passes over the rest of the segment.
func (s *scanner) giveUp() step {
	return s.advance(s.end.offset, interval{s.end.event, s.end.event}, s.end)
}

func (s *scanner) advance(offset int64, events interval, after position) step {
	passed := step{events: events, offset: s.at.offset, skipped: offset - s.at.offset, lost: interval{s.at.event, events.from}, unreadable: s.unreadable}
	s.at, s.unreadable = after, false
	return passed
}

// load returns a record's events, or nil if its payload is damaged.
func (s *scanner) load(f frame, offset int64) (batch *flume.Batch, putAt int64, err error) {
	batch = flume.NewBatch(min(f.events.len(), maxRecordBytes))
	payload := batch.Alloc(f.length)
	intact, err := s.readPayload(payload, f, offset)
	if intact {
		decoded := decodePayload(batch, payload)
		if decoded && len(batch.Events) == f.events.len() {
			putAt, _, _ = splitPayload(payload)
			return batch, putAt, nil
		}
	}
	batch.Release()
	return nil, 0, err
}

// nextPayload returns the next record as it is stored, in buffer if that is large enough. It passes over no damage.
func (s *scanner) nextPayload(buffer []byte) (events interval, payload []byte, intact bool) {
	f, payload, intact := s.payloadAt(s.at.offset, buffer)
	if !intact || f.events.from != s.at.event {
		return events, payload, false
	}
	s.at = position{s.at.offset + frameSize + int64(f.length), f.events.to}
	return f.events, payload, true
}

// payloadAt leaves an error to the reader, which reports it when it meets it.
func (s *scanner) payloadAt(offset int64, buffer []byte) (f frame, payload []byte, intact bool) {
	start := offset + frameSize
	if start > s.end.offset {
		return f, buffer, false
	}
	p, err := s.peek(offset, frameSize)
	if err != nil {
		return f, buffer, false
	}
	if f, intact = parseFrame(p, s.key); !intact || start+int64(f.length) > s.end.offset {
		return f, buffer, false
	}
	payload = slices.Grow(buffer[:0], f.length)[:f.length]
	intact, _ = s.readPayload(payload, f, start)
	return f, payload, intact
}

func (s *scanner) readPayload(payload []byte, f frame, offset int64) (intact bool, err error) {
	if f.length > windowSize/2 {
		err = s.read(payload, offset)
	} else {
		var p []byte
		p, err = s.peek(offset, f.length)
		copy(payload, p)
	}
	return err == nil && checksum(0, payload) == f.payloadSum, err
}

// findMagic returns the first place from offset on where a frame may start, or else the end.
func (s *scanner) findMagic(offset int64) (int64, error) {
	for offset+frameSize <= s.end.offset {
		p, err := s.peek(offset, frameSize)
		if err != nil {
			return 0, err
		}
		if i := bytes.Index(p, []byte(recordMagic)); i >= 0 {
			return offset + int64(i), nil
		}
		offset += int64(len(p) - len(recordMagic) + 1)
	}
	return s.end.offset, nil
}

// peek returns at least n bytes from offset, all before the end.
func (s *scanner) peek(offset int64, n int) ([]byte, error) {
	if offset < s.windowStart || offset+int64(n) > s.windowStart+int64(len(s.window)) {
		if s.window == nil {
			s.window = make([]byte, windowSize)
		}
		s.window, s.windowStart = s.window[:min(windowSize, s.end.offset-offset)], offset
		if err := s.read(s.window, offset); err != nil {
			s.window = s.window[:0]
			return nil, err
		}
	}
	return s.window[offset-s.windowStart:], nil
}

// read gives zeros for a bad sector or a file cut short, which the checksums then show to be damage.
func (s *scanner) read(p []byte, offset int64) error {
	n, err := s.file.ReadAt(p, offset)
	clear(p[n:])
	if errors.Is(err, syscall.EIO) {
		s.unreadable = true
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
