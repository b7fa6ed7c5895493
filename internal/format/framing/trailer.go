package framing

import "bytes"

// trailer is what a syslog stream has shown its messages to end with. Python's handler and some other
// senders use NUL, which in any other stream is data. A stream's first message decides, and for good.
type trailer int

const (
	// unseen is a stream that has given no frame yet, and unsettled one whose first message may go on.
	unseen trailer = iota
	unsettled
	lineFeed
	// nul leaves a line feed the end of a message too, so that a wrong guess stalls nothing.
	nul
)

const longestPriority = len("<191>")

// InDoubt reports whether Next holds the first message back, because a NUL in it may be either data or its end.
func (s *Splitter) InDoubt() bool { return s.inDoubt }

// EndDoubt has Next decide by what has arrived. It is for when the sender has had time to finish a line.
func (s *Splitter) EndDoubt() { s.overdue = true }

// settleTrailer looks at the data before a frame is cut from it.
func (s *Splitter) settleTrailer(data []byte, isCounted, end bool) {
	line, next, isLine := bytes.Cut(data, []byte{'\n'})
	if s.trailer == unseen && !isCounted && len(bytes.TrimSuffix(line, []byte{'\r'})) == 0 {
		return // An empty line, as from a check of the connection, is not yet a message.
	}
	inFirstMessage := beginsMessage(data)
	if s.trailer == unsettled {
		inFirstMessage = s.continued || !isCounted && !beginsMessage(data)
	}
	paused := end || s.overdue
	head := line[:min(len(line), s.Limit+1)]
	s.inDoubt = false
	switch {
	case !inFirstMessage, bytes.IndexByte(head, 0) < 0, isLine && !hasTrailingNUL(data, len(head)):
		// No NUL can end this frame.
	case beginsMessage(next), paused && data[len(data)-1] == '\n':
		s.trailer = lineFeed
		return
	case !paused && len(data) <= s.Limit+1+longestPriority:
		s.inDoubt = true
		return
	case hasTrailingNUL(data, len(head)):
		s.trailer = nul
		return
	}
	if isFrame := isCounted || isLine || end || len(line) > s.Limit; isFrame && inFirstMessage {
		s.trailer = unsettled
	} else if isFrame {
		s.trailer = lineFeed
	}
}

// hasTrailingNUL reports whether a NUL among the first n bytes is followed by nothing, or by another message.
func hasTrailingNUL(data []byte, n int) bool {
	for i, c := range data[:n] {
		if c == 0 && (i == len(data)-1 || beginsMessage(data[i+1:])) {
			return true
		}
	}
	return false
}

// beginsMessage reports whether data starts with a syslog priority, such as <13>.
func beginsMessage(data []byte) bool {
	digits, _, closed := bytes.Cut(data[:min(len(data), longestPriority)], []byte{'>'})
	digits, opened := bytes.CutPrefix(digits, []byte{'<'})
	return opened && closed && len(digits) > 0 && len(bytes.Trim(digits, "0123456789")) == 0
}
