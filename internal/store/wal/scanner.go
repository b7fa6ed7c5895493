package wal

import (
	"bytes"
	"errors"
	"io"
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
	// events is empty for a seal, and at the end of the segment.
	events interval
	// batch is nil if the payload was not wanted.
	batch *flume.Batch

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
		if ok && f.events.len() > 0 && wanted(f.events) {
			batch, err = s.load(f, offset+frameSize)
			if err != nil {
				return step{}, err
			}
			ok = batch != nil
		}
		if ok {
			return s.advance(offset, f.events, batch, after), nil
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
	return s.advance(s.end.offset, interval{s.end.event, s.end.event}, nil, s.end)
}

func (s *scanner) advance(offset int64, events interval, batch *flume.Batch, after position) step {
	passed := step{events, batch, s.at.offset, offset - s.at.offset, interval{s.at.event, events.from}, s.unreadable}
	s.at, s.unreadable = after, false
	return passed
}

// load returns a record's events, or nil if its payload is damaged.
func (s *scanner) load(f frame, offset int64) (*flume.Batch, error) {
	batch := flume.NewBatch(min(f.events.len(), maxRecordBytes))
	payload := batch.Alloc(f.length)
	var err error
	if f.length > windowSize/2 {
		err = s.read(payload, offset)
	} else {
		var p []byte
		p, err = s.peek(offset, f.length)
		copy(payload, p)
	}
	if err == nil && checksum(0, payload) == f.payloadSum {
		decoded := decodePayload(batch, payload)
		if decoded && len(batch.Events) == f.events.len() {
			return batch, nil
		}
	}
	batch.Release()
	return nil, err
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
