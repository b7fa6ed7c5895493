package jsontext

import (
	"bytes"

	"flume-agent/internal/format/nocopy"
)

// MaxDepth is how deep valid JSON may nest. It is the limit of encoding/json.
const MaxDepth = 10_000

// Valid reports whether body is one JSON value that nests no deeper than MaxDepth.
// Like encoding/json, it does not check that the strings are UTF-8.
func Valid(body []byte) bool { return ValidString(nocopy.String(body)) }

// ValidString is Valid for a string.
func ValidString(text string) bool {
	s := scanner{text: text}
	return s.space(s.value(s.space(0), 0, nil)) == len(text)
}

// MayBeTooDeep reports whether body has enough brackets to nest deeper than MaxDepth.
func MayBeTooDeep(body []byte) bool {
	return len(body) > MaxDepth && bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > MaxDepth
}
