package taildir

import (
	"slices"
	"time"

	"flume-agent/internal/format/container"
)

// stream is the text of one of a container's streams that has been read and is in no event yet.
type stream struct {
	text   []byte
	pieces []piece
	// The first taken bytes and the first done pieces have gone into events.
	taken, done int
	// grew is when the last piece was read.
	grew time.Time
}

// piece is the text of one line of the file.
type piece struct {
	offset, time int64
	// start and end are indexes into the stream's text. start is below zero if an earlier event took the beginning.
	start, end int
}

// add appends the text of the line at offset, without its first skip bytes.
func (s *stream) add(offset int64, line container.Line, skip int, now time.Time) {
	if skip < len(line.Text) {
		start := len(s.text) - skip
		s.text = append(s.text, line.Text[skip:]...)
		s.pieces, s.grew = append(s.pieces, piece{offset, line.Time, start, len(s.text)}), now
	}
}

func (s *stream) rest() []byte { return s.text[s.taken:] }

// lastOffset is that of the line in which the next n bytes end.
func (s *stream) lastOffset(n int) int64 {
	i := s.done
	for s.pieces[i].end < s.taken+n {
		i++
	}
	return s.pieces[i].offset
}

// take returns the next n bytes, and the piece in which they begin.
func (s *stream) take(n int) (text []byte, first piece) {
	text, first = s.rest()[:n], s.pieces[s.done]
	s.taken += n
	for s.done < len(s.pieces) && s.pieces[s.done].end <= s.taken {
		s.done++
	}
	return text, first
}

// compact drops what has been taken, and returns where the rest begins.
func (s *stream) compact() spot {
	if s.taken > 0 {
		s.text, s.pieces = s.text[:copy(s.text, s.rest())], slices.Delete(s.pieces, 0, s.done)
		for i := range s.pieces {
			s.pieces[i].start -= s.taken
			s.pieces[i].end -= s.taken
		}
		s.taken, s.done = 0, 0
	}
	if len(s.pieces) == 0 {
		return spot{}
	}
	return spot{true, s.pieces[0].offset, -s.pieces[0].start}
}
