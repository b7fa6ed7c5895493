// Package container reads the log files of container runtimes: their lines, and what their names say.
package container

import (
	"bytes"
	"encoding/json"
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
func (p *Parser) docker(line []byte) (Line, bool) {
	rest, ok := strings.CutPrefix(view.String(line), `{"log":"`)
	if !ok {
		return p.anyJSON(line)
	}
	p.text, rest = appendString(p.text[:0], rest)
	rest, hasStream := strings.CutPrefix(rest, `","stream":"`)
	stream, rest, _ := strings.Cut(rest, `"`)
	if strings.HasPrefix(rest, `,"attrs":{`) {
		rest = rest[strings.LastIndex(rest, `},"time":"`)+1:]
	}
	rest, hasTime := strings.CutPrefix(rest, `,"time":"`)
	millis, rest, isTime := p.clock.read(rest)
	s, isStream := streamOf(stream)
	if !hasStream || !hasTime || !isTime || !isStream || rest != "\"}\n" {
		return p.anyJSON(line)
	}
	return Line{millis, s, p.text}, true
}

// appendString appends the JSON string that text is inside of, and returns the rest from its closing quote on.
// It takes one pass over ASCII with the escapes that most lines have.
func appendString(dst []byte, text string) (_ []byte, rest string) {
	for {
		plain := jsontext.PlainPrefix(text)
		dst, text = append(dst, text[:plain]...), text[plain:]
		switch {
		case strings.HasPrefix(text, `\"`):
			dst, text = append(dst, '"'), text[2:]
		case strings.HasPrefix(text, `\n`):
			dst, text = append(dst, '\n'), text[2:]
		default:
			end := max(0, jsontext.ClosingQuote(text))
			return jsontext.AppendUnescaped(dst, text[:end]), text[end:]
		}
	}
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
