// Package fields splits a line of an access log, of logfmt or of CSV into named values.
//
// Its errors never quote the line, which may hold secrets.
package fields

import (
	"strings"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// Kind says how a field's value is written as JSON.
type Kind uint8

// The kinds of a value.
const (
	// Text may hold any bytes.
	Text Kind = iota
	// Plain is text that is known to need no escapes.
	Plain
	// Literal is a number or a boolean, spelled as in JSON.
	Literal
	// Null has no meaningful Value.
	Null
)

// Field is one value of a line.
type Field struct {
	Name, Value string
	Kind        Kind
}

// Record is the fields of the line that was read last, each name once. They point into that line and into
// the record's own memory, so they hold only until the next line is read. Its zero value is ready for use.
type Record struct {
	Fields []Field

	// unescaped holds the values that differ from their text in the line.
	unescaped []byte
	// places has the index of each name, for a line with many.
	places map[string]int
}

// Reset empties the record, and keeps its memory.
func (r *Record) Reset() { r.Fields, r.unescaped, r.places = r.Fields[:0], r.unescaped[:0], nil }

// Named returns the field of a name, or nil.
func (r *Record) Named(name string) *Field {
	for i := range r.Fields {
		if r.Fields[i].Name == name {
			return &r.Fields[i]
		}
	}
	return nil
}

// unescape undoes backslash escapes.
func (r *Record) unescape(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	start := len(r.unescaped)
	r.unescaped = jsontext.AppendUnescaped(r.unescaped, text)
	return r.unescapedFrom(start)
}

func (r *Record) unescapedFrom(start int) string {
	return nocopy.String(r.unescaped[start:])
}
