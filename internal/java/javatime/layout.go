// Package javatime reads and writes times by Java's date patterns, in US
// English, and knows Java's names for time zones.
package javatime

import (
	"errors"
	"fmt"
	"strings"
)

// Layout is a compiled date pattern, safe for concurrent use. As an option it
// takes a SimpleDateFormat pattern.
type Layout struct {
	pattern string
	parts   []part
	joda    bool
}

// part is one run of a pattern letter, or the text between such runs.
type part struct {
	field field
	width int
	text  string
	// limit is the most digits that Parse reads for a number.
	limit int
}

type field uint8

const (
	literal field = iota
	era
	weekdayName
	monthName
	halfDay
	zoneName
	zoneID
	offsetRFC822 // +0800
	offsetISO    // Z, +08, +0800 or +08:00
	offsetColon  // +08:00
	// The fields from here on are numbers.
	century
	year
	month
	day
	dayOfYear
	weekday
	weekdayInMonth
	weekInMonth
	weekUS
	weekYearUS
	weekISO
	weekYearISO
	hour0To23
	hour1To24
	hour0To11
	hour1To12
	minute
	second
	millisecond
	fraction
)

func (f field) numeric() bool { return f >= century }

// CompileLayout compiles a pattern of java.text.SimpleDateFormat.
func CompileLayout(pattern string) (*Layout, error) { return compile(pattern, false) }

// CompileJoda compiles a pattern of Joda-Time's DateTimeFormat, for Parse.
func CompileJoda(pattern string) (*Layout, error) { return compile(pattern, true) }

func compile(pattern string, joda bool) (*Layout, error) {
	l := &Layout{pattern: pattern, joda: joda}
	quoted := false
	for rest := pattern; rest != ""; {
		c, width := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			l.addText("'")
			width = 2
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter(c):
			l.addText(rest[:1])
		default:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			f, err := fieldOf(c, width, joda)
			if err != nil {
				return nil, fmt.Errorf("date pattern %q: %s %w", pattern, rest[:width], err)
			}
			l.parts = append(l.parts, part{field: f, width: width, text: rest[:width]})
		}
		rest = rest[width:]
	}
	if quoted && !joda {
		return nil, fmt.Errorf("date pattern %q: a quote is not closed", pattern)
	}
	for i := range l.parts {
		l.parts[i].limit = l.digitLimit(i)
	}
	return l, nil
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func (l *Layout) addText(text string) {
	if last := len(l.parts) - 1; last >= 0 && l.parts[last].field == literal {
		l.parts[last].text += text
	} else {
		l.parts = append(l.parts, part{text: text})
	}
}

var (
	commonFields = [128]field{
		'G': era, 'y': year, 'M': month, 'd': day, 'D': dayOfYear, 'E': weekdayName, 'a': halfDay, 'H': hour0To23,
		'k': hour1To24, 'K': hour0To11, 'h': hour1To12, 'm': minute, 's': second, 'z': zoneName, 'Z': offsetRFC822,
	}
	simpleFields = [128]field{
		'Y': weekYearUS, 'L': month, 'w': weekUS, 'W': weekInMonth, 'F': weekdayInMonth, 'u': weekday,
		'S': millisecond, 'X': offsetISO,
	}
	jodaFields = [128]field{'C': century, 'Y': year, 'x': weekYearISO, 'w': weekISO, 'e': weekday, 'S': fraction}
)

func fieldOf(letter byte, width int, joda bool) (field, error) {
	f := max(commonFields[letter], simpleFields[letter])
	if joda {
		f = max(commonFields[letter], jodaFields[letter])
	}
	switch {
	case f == literal:
		return 0, errors.New("is not a field; put plain letters in single quotes")
	case f == zoneName && width > 3:
		return 0, errors.New("(a zone's long name) is not supported; use z or Z")
	case f == offsetISO && width > 3:
		return 0, errors.New("is too long; use X, XX or XXX")
	case f == month && width > 2:
		return monthName, nil
	case f == offsetRFC822 && joda && width == 2:
		return offsetColon, nil
	case f == offsetRFC822 && joda && width > 2:
		return zoneID, nil
	}
	return f, nil
}

// UnmarshalText compiles a SimpleDateFormat pattern.
func (l *Layout) UnmarshalText(pattern []byte) error {
	compiled, err := CompileLayout(string(pattern))
	if err == nil {
		*l = *compiled
	}
	return err
}

// String returns the pattern.
func (l *Layout) String() string { return l.pattern }
