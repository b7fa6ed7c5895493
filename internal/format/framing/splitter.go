// Package framing cuts a stream of bytes into lines or counted frames.
package framing

import (
	"bytes"
	"unicode/utf8"
)

// Frame is one line or message without its delimiter, or a piece of one that is too long.
type Frame struct {
	Data []byte
	// Incomplete says that the message goes on, or should have gone on, after Data.
	Incomplete bool
	// Continued says that the message began in the frame before.
	Continued bool
}

// Splitter finds the frames of one stream. By default they end at a line feed.
type Splitter struct {
	// Limit is the most bytes in a frame, at least 1.
	Limit int
	// Runes has Limit count UTF-8 characters.
	Runes bool
	// CarriageReturns has CR and CRLF end a frame too.
	CarriageReturns bool
	// OctetCounts also takes syslog messages that are preceded by their length (RFC 6587).
	OctetCounts bool
	// NULs also takes syslog messages that end in a NUL, if the stream's first one does.
	NULs bool

	continued, afterCR, sawCount bool
	trailer                      trailer
	inDoubt, overdue             bool
	// owed is what is still to come of a counted message that was cut.
	owed int
}

// Next returns the first frame of data, if it is all there, and the bytes that
// follow. end says that no more will come, so that what is left is a frame too.
func (s *Splitter) Next(data []byte, end bool) (frame Frame, rest []byte, ok bool) {
	if s.afterCR && len(data) > 0 {
		data, s.afterCR = bytes.TrimPrefix(data, []byte{'\n'}), false
	}
	if len(data) == 0 {
		return Frame{}, data, false
	}
	prefix, length := 0, s.owed
	if s.OctetCounts && !s.continued {
		prefix, length = s.octetCount(data)
	}
	if s.NULs && s.trailer <= unsettled {
		s.settleTrailer(data, length > 0, end)
		if s.inDoubt {
			return Frame{}, data, false
		}
	}
	if length > 0 {
		frame, rest, ok = s.counted(data[prefix:], length, end)
	} else {
		frame, rest, ok = s.line(data, end)
	}
	if !ok {
		return Frame{}, data, false
	}
	frame.Continued, s.continued = s.continued, frame.Incomplete
	return frame, rest, true
}

func (s *Splitter) line(data []byte, end bool) (frame Frame, rest []byte, ok bool) {
	var n int
	if s.trailer == nul {
		n = bytes.IndexAny(data, "\x00\n")
	} else {
		n = bytes.IndexByte(data, '\n')
	}
	if n < 0 {
		n = len(data)
	}
	if s.CarriageReturns {
		if cr := bytes.IndexByte(data[:n], '\r'); cr >= 0 {
			n = cr
		}
	}
	if n > s.Limit {
		if fits := s.fit(data[:n], n < len(data) || end); fits < n {
			return Frame{Data: data[:fits:fits], Incomplete: true}, data[fits:], true
		}
	}
	if n == len(data) {
		return Frame{Data: data[:n:n]}, nil, end
	}
	s.afterCR = data[n] == '\r'
	return Frame{Data: data[:n:n]}, data[n+1:], true
}

// fit returns how many bytes of a long line are within the limit.
func (s *Splitter) fit(line []byte, whole bool) int {
	if !s.Runes {
		return s.Limit
	}
	n := 0
	for range s.Limit {
		if !whole && !utf8.FullRune(line[n:]) {
			return len(line)
		}
		_, width := utf8.DecodeRune(line[n:])
		n += width
	}
	return n
}

func (s *Splitter) counted(data []byte, length int, end bool) (frame Frame, rest []byte, ok bool) {
	n := min(length, s.Limit)
	if len(data) < n && !end {
		return Frame{}, nil, false
	}
	n = min(n, len(data))
	s.owed, s.sawCount = length-n, true
	return Frame{Data: data[:n:n], Incomplete: s.owed > 0}, data[n:], true
}

// octetCount reads a leading "LENGTH ", and returns zeros if there is none. Until
// a stream has shown that it counts, a priority must follow, so that a plain
// line that starts with a number stays a line.
func (s *Splitter) octetCount(data []byte) (prefix, length int) {
	const maxDigits = 8
	for prefix < min(len(data), maxDigits) && isDigit(data[prefix]) {
		length = length*10 + int(data[prefix]-'0')
		prefix++
	}
	rest := data[prefix:]
	if length == 0 || len(rest) == 0 || rest[0] != ' ' {
		return 0, 0
	}
	if s.sawCount || len(rest) >= 3 && rest[1] == '<' && isDigit(rest[2]) {
		return prefix + 1, length
	}
	return 0, 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
