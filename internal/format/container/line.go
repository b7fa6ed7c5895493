// Package container reads the log files of container runtimes: their lines, and what their names say.
package container

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"slices"
	"strings"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/view"
)

// Stream is where a container wrote a text.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string { return [...]string{"stdout", "stderr"}[s] }

// Line is what one line of a log file says.
type Line struct {
	// Time is in Unix milliseconds.
	Time   int64
	Stream Stream
	// Text ends in a line feed, unless it is partial: the stream's next line then continues it.
	Text []byte
}

// Parser reads the lines of CRI runtimes and of Docker's json-file driver. The zero value is ready.
type Parser struct {
	clock clock
	text  []byte
}

// Parse takes a line with its line feed, if it has one, and reports whether it is in either format.
// The text is part of line, or else is valid until the next call.
func (p *Parser) Parse(line []byte) (_ Line, ok bool) {
	if len(line) > 0 && line[0] == '{' {
		return p.docker(line)
	}
	return p.cri(line)
}

// cri reads "TIME STREAM TAGS TEXT". Colons divide the tags, of which the first is P for a partial text or F for a full one.
func (p *Parser) cri(line []byte) (l Line, ok bool) {
	const streamBytes = len(" stdout ")
	var rest string
	l.Time, rest, ok = p.clock.read(view.String(line))
	if !ok || len(rest) <= streamBytes || rest[0] != ' ' || rest[streamBytes-1] != ' ' {
		return Line{}, false
	}
	l.Stream, ok = streamOf(rest[1 : streamBytes-1])
	tag, rest := rest[streamBytes], rest[streamBytes+1:]
	if strings.HasPrefix(rest, ":") {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r > ' ' })
	}
	rest, spaced := strings.CutPrefix(rest, " ")
	if !ok || tag != 'F' && tag != 'P' || !spaced && strings.TrimRight(rest, "\r\n") != "" {
		return Line{}, false
	}
	l.Text = line[len(line)-len(rest):]
	if tag == 'P' {
		l.Text = bytes.TrimSuffix(l.Text, []byte("\n"))
	} else if !strings.HasSuffix(rest, "\n") {
		p.text = append(append(p.text[:0], rest...), '\n')
		l.Text = p.text
	}
	return l, true
}

// docker reads a line as Docker writes it: {"log":"TEXT","stream":"STREAM","attrs":{...},"time":"TIME"}, mostly without attrs.
func (p *Parser) docker(line []byte) (l Line, ok bool) {
	const start, beforeStream, beforeTime = `{"log":"`, `","stream":"`, `,"time":"`
	const streamEnd = len(beforeStream + `stdout"`)
	rest := view.String(line)
	if !strings.HasPrefix(rest, start) {
		return p.anyJSON(line)
	}
	p.text, rest = appendString(p.text[:0], rest[len(start):])
	if len(rest) < streamEnd || rest[:len(beforeStream)] != beforeStream || rest[streamEnd-1] != '"' {
		return p.anyJSON(line)
	}
	l.Stream, ok = streamOf(rest[len(beforeStream) : streamEnd-1])
	if rest = rest[streamEnd:]; strings.HasPrefix(rest, `,"attrs":{`) {
		rest = rest[strings.LastIndex(rest, "}"+beforeTime)+1:]
	}
	if !ok || !strings.HasPrefix(rest, beforeTime) {
		return p.anyJSON(line)
	}
	if l.Time, rest, ok = p.clock.read(rest[len(beforeTime):]); !ok || rest != "\"}\n" && strings.TrimRight(rest, "\r\n") != `"}` {
		return p.anyJSON(line)
	}
	l.Text = p.text
	return l, true
}

// appendString appends the JSON string that text is inside of, and returns the rest from its closing quote on.
// It copies a word at a time, since a line of JSON or of an access log has an escape every few bytes.
func appendString(dst []byte, text string) (_ []byte, rest string) {
	const word, ones = 8, 0x0101010101010101
	n := len(dst)
	dst = slices.Grow(dst, len(text))[:n+len(text)]
	for len(text) > word {
		w := binary.LittleEndian.Uint64([]byte(text[:word]))
		binary.LittleEndian.PutUint64(dst[n:], w)
		quotes, backslashes := w^'"'*ones, w^'\\'*ones
		// The top bit is set in the first byte that is zero in either.
		special := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & (0x80 * ones)
		if special == 0 {
			n, text = n+word, text[word:]
			continue
		}
		plain := bits.TrailingZeros64(special) / 8
		n, text = n+plain, text[plain:]
		switch text[:2] {
		case `\"`, `\\`:
			dst[n] = text[1]
		case `\n`:
			dst[n] = '\n'
		case `",`:
			return dst[:n], text
		default:
			return appendAnyString(dst[:n], text)
		}
		n, text = n+1, text[2:]
	}
	return appendAnyString(dst[:n], text)
}

func appendAnyString(dst []byte, text string) (_ []byte, rest string) {
	end := max(0, jsontext.ClosingQuote(text))
	return jsontext.AppendUnescaped(dst, text[:end]), text[end:]
}

// anyJSON reads Docker's fields in any order and spacing.
func (p *Parser) anyJSON(line []byte) (Line, bool) {
	var fields struct {
		Log    *string `json:"log"`
		Stream string  `json:"stream"`
		Time   string  `json:"time"`
	}
	if !bytes.Contains(line, []byte(`"log"`)) || json.Unmarshal(line, &fields) != nil || fields.Log == nil {
		return Line{}, false
	}
	millis, rest, isTime := p.clock.read(fields.Time)
	stream, isStream := streamOf(fields.Stream)
	if !isTime || rest != "" || !isStream {
		return Line{}, false
	}
	return Line{millis, stream, []byte(*fields.Log)}, true
}

func streamOf(name string) (_ Stream, ok bool) {
	if name == "stderr" {
		return Stderr, true
	}
	return Stdout, name == "stdout"
}
