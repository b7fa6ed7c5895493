package taildir

import (
	"bytes"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

// ending says what to make of the end of the bytes at hand.
type ending int

const (
	// growing: more may follow at any moment.
	growing ending = iota
	// paused: no further line will join the last multi-line event.
	paused
	// finished: the unfinished last line will stay so.
	finished
)

// cutter divides bytes into events. It keeps no state: what does not make an
// event yet is left unused, to be read again.
type cutter struct {
	multiline
	maxEvents, maxBytes int
}

// cut adds the events at the front of data to batch, with their line ends
// still on. It stops at a hole, and returns the bytes used and the splits made.
func (c *cutter) cut(batch *flume.Batch, headers flume.Headers, data []byte, end ending) (used, splits int) {
	var starts *javaregex.Matcher
	if c.Start != nil {
		starts = c.Start.Matcher()
		defer starts.Release()
	}
	for len(batch.Events) < c.maxEvents && !startsHole(data[used:]) {
		n, split := c.line(data[used:], end)
		if n > 0 && !split && starts != nil {
			n, split = c.join(starts, data[used:], n, end)
		}
		if n == 0 {
			break
		}
		if split {
			splits++
		}
		batch.Add(headers, data[used:used+n:used+n])
		used += n
	}
	return used, splits
}

// line measures the first line of data with its line end, or the first piece of an over-long one.
func (c *cutter) line(data []byte, end ending) (n int, split bool) {
	window := data[:min(len(data), c.maxBytes+len("\r\n"))]
	n = bytes.IndexByte(window, '\n') + 1
	if n == 0 && (end == finished || len(window) > c.maxBytes+len("\r")) {
		n = len(window)
	}
	if n <= c.maxBytes || len(trimLineEnd(data[:n])) <= c.maxBytes {
		return n, false
	}
	for n = c.maxBytes; n > c.maxBytes-utf8.UTFMax; n-- {
		if utf8.RuneStart(data[n]) {
			return n, true
		}
	}
	return c.maxBytes, true
}

// join extends a first line of n bytes by the lines that belong to it. It returns 0 while more may come.
func (c *cutter) join(starts *javaregex.Matcher, data []byte, n int, end ending) (_ int, split bool) {
	for lines := 1; !startsHole(data[n:]); lines++ {
		next, long := c.line(data[n:], end)
		switch {
		case next == 0 && end == growing:
			return 0, false
		case next == 0 || startsEvent(starts, data[n:n+next]):
			return n, false
		case long || lines == c.MaxLines || len(trimLineEnd(data[:n+next])) > c.maxBytes:
			return n, true
		}
		n += next
	}
	return n, false
}

// startsEvent takes a search that was given up for one that failed.
func startsEvent(starts *javaregex.Matcher, line []byte) bool {
	found, _ := starts.Find(trimLineEnd(line))
	return found
}

func trimLineEnd(line []byte) []byte {
	n := len(line)
	if n > 0 && line[n-1] == '\n' {
		n--
		if n > 0 && line[n-1] == '\r' {
			n--
		}
	}
	return line[:n:n]
}

// body turns a text that was cut into an event's body: no line end, and within one only \n.
func (c *cutter) body(text []byte) []byte {
	body := trimLineEnd(text)
	if c.Start != nil && bytes.Contains(body, []byte("\r\n")) {
		return bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	}
	return body
}

func (c *cutter) trim(events []flume.Event) {
	for i := range events {
		events[i].Body = c.body(events[i].Body)
	}
}
