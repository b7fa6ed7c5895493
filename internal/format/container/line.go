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
	"flume-agent/internal/format/nocopy"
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
	line  Line
	text  []byte
}

// Parse takes a line with its line feed, if it has one, and returns nil if it is in neither format.
// The result is valid until the next call, and its text may be part of line. Returning a copy costs a tenth of the speed.
func (p *Parser) Parse(line []byte) *Line {
	if len(line) > 0 && line[0] == '{' {
		return p.docker(line)
	}
	return p.cri(line)
}

// cri reads "TIME STREAM TAGS TEXT". Colons divide the tags, of which the first is P for a partial text or F for a full one.
func (p *Parser) cri(line []byte) *Line {
	const streamBytes = len(" stdout ")
	millis, rest, ok := p.clock.read(nocopy.String(line))
	if !ok || len(rest) <= streamBytes || rest[0] != ' ' || rest[streamBytes-1] != ' ' {
		return nil
	}
	stream, ok := streamOf(rest[1 : streamBytes-1])
	tag, rest := rest[streamBytes], rest[streamBytes+1:]
	if strings.HasPrefix(rest, ":") {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r > ' ' })
	}
	rest, spaced := strings.CutPrefix(rest, " ")
	if !ok || tag != 'F' && tag != 'P' || !spaced && strings.TrimRight(rest, "\r\n") != "" {
		return nil
	}
	text := line[len(line)-len(rest):]
	if tag == 'P' {
		text = bytes.TrimSuffix(text, []byte("\n"))
	} else if !strings.HasSuffix(rest, "\n") {
		p.text = append(append(p.text[:0], rest...), '\n')
		text = p.text
	}
	return p.found(millis, stream, text)
}

func (p *Parser) found(millis int64, stream Stream, text []byte) *Line {
	p.line.Time, p.line.Stream, p.line.Text = millis, stream, text
	return &p.line
}

// docker reads a line as Docker writes it: {"log":"TEXT","stream":"STREAM","attrs":{...},"time":"TIME"}, mostly without attrs.
func (p *Parser) docker(line []byte) *Line {
	const start, beforeStream, beforeTime = `{"log":"`, `","stream":"`, `,"time":"`
	const streamEnd = len(beforeStream + `stdout"`)
	rest := nocopy.String(line)
	if !strings.HasPrefix(rest, start) {
		return p.anyJSON(line)
	}
	p.text, rest = appendString(p.text[:0], line[len(start):])
	if len(rest) < streamEnd || rest[:len(beforeStream)] != beforeStream || rest[streamEnd-1] != '"' {
		return p.anyJSON(line)
	}
	stream, ok := streamOf(rest[len(beforeStream) : streamEnd-1])
	if rest = rest[streamEnd:]; strings.HasPrefix(rest, `,"attrs":{`) {
		rest = rest[strings.LastIndex(rest, "}"+beforeTime)+1:]
	}
	if !ok || !strings.HasPrefix(rest, beforeTime) {
		return p.anyJSON(line)
	}
	millis, rest, ok := p.clock.read(rest[len(beforeTime):])
	if !ok || rest != "\"}\n" && strings.TrimRight(rest, "\r\n") != `"}` {
		return p.anyJSON(line)
	}
	return p.found(millis, stream, p.text)
}

// appendString appends the JSON string that src is inside of, and returns the rest from its closing quote on.
// It copies a word at a time, since a line of JSON or of an access log has an escape every few bytes.
func appendString(dst, src []byte) (_ []byte, rest string) {
	const word, ones, tops = 8, 0x0101010101010101, 0x8080808080808080
	n, at, text := len(dst), 0, nocopy.String(src)
	dst = slices.Grow(dst, len(text))[:n+len(text)]
	for at+word < len(src) {
		w := binary.LittleEndian.Uint64(src[at : at+word])
		binary.LittleEndian.PutUint64(dst[n:n+word], w)
		// The top bit is set in the first byte that is a quote or a backslash.
		special := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) &^ w & tops
		if special == 0 {
			n, at = n+word, at+word
			continue
		}
		plain := bits.TrailingZeros64(special) / 8
		n, at = n+plain, at+plain
		switch text[at : at+2] {
		case `\"`, `\\`:
			dst[n] = text[at+1]
		case `\n`:
			dst[n] = '\n'
		case `",`:
			return dst[:n], text[at:]
		default:
			return appendAnyString(dst[:n], text[at:])
		}
		n, at = n+1, at+2
	}
	return appendAnyString(dst[:n], text[at:])
}

func appendAnyString(dst []byte, text string) (_ []byte, rest string) {
	end := max(0, jsontext.ClosingQuote(text))
	return jsontext.AppendUnescaped(dst, text[:end]), text[end:]
}

// anyJSON reads Docker's fields in any order and spacing.
func (p *Parser) anyJSON(line []byte) *Line {
	var fields struct {
		Log    *string `json:"log"`
		Stream string  `json:"stream"`
		Time   string  `json:"time"`
	}
	if !bytes.Contains(line, []byte(`"log"`)) || json.Unmarshal(line, &fields) != nil || fields.Log == nil {
		return nil
	}
	millis, rest, isTime := p.clock.read(fields.Time)
	stream, isStream := streamOf(fields.Stream)
	if !isTime || rest != "" || !isStream {
		return nil
	}
	return p.found(millis, stream, []byte(*fields.Log))
}

func streamOf(name string) (_ Stream, ok bool) {
	if name == "stderr" {
		return Stderr, true
	}
	return Stdout, name == "stdout"
}
