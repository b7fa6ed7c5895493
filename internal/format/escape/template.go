// Package escape expands Flume's escapes in paths, topics and index names:
// %{header}, time letters such as %Y, and %[localhost], %[IP] and %[FQDN].
package escape

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"flume-agent/flume"
)

// ErrTimestamp says that an event has no usable timestamp header, which no retry will change.
var ErrTimestamp = errors.New("no usable timestamp header")

// Template is a compiled pattern. It remembers its last expansion, so it is
// not safe for concurrent use. It can be the field of an options struct.
type Template struct {
	// Clock may be set before the first Expand.
	Clock Clock

	pattern string
	parts   []part
	unknown []string
	timed   bool
	// exact says that the result depends on the milliseconds.
	exact bool
	// finest is the shortest unit of time that the pattern shows, up to an hour.
	finest     time.Duration
	hasHeaders bool

	last  expansion
	built []byte
	seen  map[string]string
	// byPeriod is a ring, in which neighbouring periods do not displace each other.
	byPeriod *[mostPeriods]periodText
}

type kind int

const (
	literal kind = iota
	header
	timeLetter
	hostFact
)

type part struct {
	kind kind
	// text is the literal, the header's name, the letter, or the fact's name.
	text string
	// value is what a header or fact was in the last expansion.
	value string
}

type expansion struct {
	valid  bool
	second int64
	text   string
}

// Compile reads a pattern. A % that starts no escape stands for itself.
func Compile(pattern string) (*Template, error) {
	t := &Template{pattern: pattern, finest: time.Hour}
	end := 0
	for _, span := range regexp.MustCompile(`%(?:[\w%]|\{[\w.-]+\}|\[\w+\])`).FindAllStringIndex(pattern, -1) {
		t.addLiteral(pattern[end:span[0]])
		if err := t.addEscape(pattern[span[0]:span[1]]); err != nil {
			return nil, err
		}
		end = span[1]
	}
	t.addLiteral(pattern[end:])
	return t, nil
}

// UnmarshalText compiles an option's value.
func (t *Template) UnmarshalText(text []byte) error {
	compiled, err := Compile(string(text))
	if err == nil {
		*t = *compiled
	}
	return err
}

func (t *Template) addLiteral(text string) {
	if text != "" {
		t.parts = append(t.parts, part{kind: literal, text: text})
	}
}

func (t *Template) addEscape(escape string) error {
	switch letter := escape[1]; {
	case letter == '%':
		t.addLiteral("%")
	case letter == '{':
		t.parts = append(t.parts, part{kind: header, text: escape[2 : len(escape)-1]})
		t.hasHeaders = true
	case letter == '[':
		fact := strings.ToLower(escape[2 : len(escape)-1])
		if fact != "localhost" && fact != "ip" && fact != "fqdn" {
			return fmt.Errorf("%s is not one of %%[localhost], %%[IP], %%[FQDN]", escape)
		}
		t.parts = append(t.parts, part{kind: hostFact, text: fact})
	case strings.IndexByte(timeLetters, letter) >= 0:
		t.parts = append(t.parts, part{kind: timeLetter, text: escape[1:]})
		t.timed, t.exact, t.finest = true, t.exact || letter == 't', min(t.finest, unitOf(letter))
	default:
		t.unknown = append(t.unknown, escape)
	}
	return nil
}

// String returns the pattern.
func (t *Template) String() string { return t.pattern }

// Unknown returns the escapes that mean nothing. They expand to nothing, as in Flume, and deserve a warning.
func (t *Template) Unknown() []string { return t.unknown }

// Timed reports whether the pattern has a time escape.
func (t *Template) Timed() bool { return t.timed }

// Constant reports whether every event gives the same result.
func (t *Template) Constant() bool { return !t.timed && !t.hasHeaders }

// Expand returns the pattern filled in for one event. A missing header is
// empty. Header values are copied as they are: the caller checks the result.
// The error wraps ErrTimestamp, or else says that the host's name or address is unknown for now.
func (t *Template) Expand(headers flume.Headers) (string, error) {
	var millis int64
	if t.timed {
		var err error
		millis, err = t.Clock.millis(headers)
		if err != nil {
			return "", err
		}
	}
	second := millis / 1000
	// Before 1970 a second's quotient spans two seconds of the calendar.
	t.last.valid = t.last.valid && second == t.last.second && millis >= 0 && !t.exact
	for i := range t.parts {
		switch p := &t.parts[i]; {
		case p.kind == header:
			if value, _ := headers.Get(p.text); value != p.value {
				p.value, t.last.valid = value, false
			}
		case p.kind == hostFact && p.value == "":
			var err error
			p.value, err = lookUpHost(p.text)
			if err != nil {
				return "", fmt.Errorf("%%[%s]: %w", p.text, err)
			}
		}
	}
	if !t.last.valid {
		t.last = expansion{millis >= 0, second, t.recall(millis)}
	}
	return t.last.text, nil
}

const mostPeriods = 2048

type periodText struct {
	period
	text string
}

// recall builds a result that depends on the time alone once for each period, however the events' times alternate.
func (t *Template) recall(millis int64) string {
	if !t.timed || t.hasHeaders || t.exact || millis < 0 {
		return t.build(millis)
	}
	if t.byPeriod == nil {
		t.byPeriod = new([mostPeriods]periodText)
	}
	at := t.Clock.period(millis, t.finest)
	known := &t.byPeriod[uint64(at.number)%mostPeriods]
	if known.period != at || known.text == "" {
		*known = periodText{at, t.build(millis)}
	}
	return known.text
}

func (t *Template) build(millis int64) string {
	var at moment
	if t.timed {
		at = t.Clock.moment(millis)
	}
	text := t.built[:0]
	for i := range t.parts {
		switch p := &t.parts[i]; p.kind {
		case literal:
			text = append(text, p.text...)
		case timeLetter:
			text = at.appendLetter(text, p.text[0])
		default:
			text = append(text, p.value...)
		}
	}
	t.built = text
	return t.intern(text)
}

// intern spares an allocation for each event when results alternate.
func (t *Template) intern(text []byte) string {
	const mostSeen, longest = 8192, 512
	if known, ok := t.seen[string(text)]; ok {
		return known
	}
	if t.seen == nil || len(t.seen) >= mostSeen {
		t.seen = map[string]string{}
	}
	result := string(text)
	if len(result) <= longest {
		t.seen[result] = result
	}
	return result
}

// Timestamp returns an event's time in milliseconds. The error wraps ErrTimestamp.
func Timestamp(headers flume.Headers) (int64, error) {
	text, ok := headers.Get("timestamp")
	if !ok {
		return 0, fmt.Errorf("%w: it is missing", ErrTimestamp)
	}
	// Atoi has a fast path that ParseInt lacks.
	millis, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%w: %.40q is not a number of milliseconds", ErrTimestamp, text)
	}
	return int64(millis), nil
}

func (c *Clock) millis(headers flume.Headers) (int64, error) {
	if c.UseNow {
		return time.Now().UnixMilli(), nil
	}
	return Timestamp(headers)
}
