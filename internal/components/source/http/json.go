package http

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth bounds the recursion through fields that are skipped.
const maxDepth = 100

// jsonReader reads JSON as leniently as Flume's Gson does, since clients rely on
// it: single quotes or none, comments, "=" for ":", ";" for ",", and raw line
// breaks in strings. Strings are unescaped in place. The first error sticks.
type jsonReader struct {
	text []byte
	at   int
	err  error
}

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.text)
}

func (r *jsonReader) expected(what string) {
	r.fail(fmt.Errorf("invalid JSON at byte %d: expected %s", r.at, what))
}

// peek skips white space and comments, and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for r.at < len(r.text) {
		switch rest := r.text[r.at:]; {
		case rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\r' || rest[0] == '\t':
			r.at++
		case rest[0] == '#' || bytes.HasPrefix(rest, []byte("//")):
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
			r.at = len(r.text) - len(rest)
		case bytes.HasPrefix(rest, []byte("/*")):
			_, rest, _ = bytes.Cut(rest[2:], []byte("*/"))
			r.at = len(r.text) - len(rest)
		default:
			return rest[0]
		}
	}
	return 0
}

func (r *jsonReader) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.at++
	return true
}

// list calls element for each one between the brackets, which are "[]" or "{}".
func (r *jsonReader) list(brackets, what string, element func()) {
	if !r.take(brackets[0]) {
		r.expected(what)
	}
	for first := true; r.err == nil; first = false {
		next := r.peek()
		switch {
		case next == brackets[1]:
			r.at++
			return
		case first:
		case next == ',' || next == ';':
			r.at++
		default:
			r.expected(`"," or "` + brackets[1:] + `"`)
			return
		}
		element()
	}
}

// object calls member to read the value of each name.
func (r *jsonReader) object(what string, member func(name []byte)) {
	r.list("{}", what, func() {
		name := r.scalar("a name")
		if r.take('=') {
			r.take('>')
		} else if !r.take(':') {
			r.expected(`":"`)
		}
		member(name)
	})
}

// null consumes a null, if that is what comes next.
func (r *jsonReader) null() bool {
	if r.peek() != 'n' || string(r.word()) != "null" {
		return false
	}
	r.at += len("null")
	return true
}

func (r *jsonReader) word() []byte {
	rest := r.text[r.at:]
	if end := bytes.IndexAny(rest, "/\\;#={}[]:, \t\f\r\n"); end >= 0 {
		return rest[:end:end]
	}
	return rest
}

// scalar returns the text of a string, number or other bare word.
func (r *jsonReader) scalar(what string) []byte {
	if quote := r.peek(); quote == '"' || quote == '\'' {
		r.at++
		return r.quoted(quote)
	}
	word := r.word()
	r.at += len(word)
	if len(word) == 0 {
		r.expected(what)
	}
	return word
}

func (r *jsonReader) quoted(quote byte) []byte {
	value, end := r.text[r.at:r.at], -1
	for {
		if end < r.at {
			end = r.at + bytes.IndexByte(r.text[r.at:], quote)
			if end < r.at {
				r.expected("the string to end")
				return nil
			}
		}
		plain, _, escaped := bytes.Cut(r.text[r.at:end], []byte(`\`))
		value, r.at = append(value, plain...), r.at+len(plain)+1
		if !escaped {
			return value[:len(value):len(value)]
		}
		value = r.unescape(value)
	}
}

// unescape appends what follows a backslash, which is never longer than its escape.
func (r *jsonReader) unescape(value []byte) []byte {
	const escapes, meanings = "\"'\\/\nbfnrt", "\"'\\/\n\b\f\n\r\t"
	if i := strings.IndexByte(escapes, r.text[r.at]); i >= 0 {
		r.at++
		return append(value, meanings[i])
	}
	c, ok := codeUnit(r.text[r.at-1:])
	if !ok {
		r.expected("an escape sequence")
		return value
	}
	r.at += len("u0000")
	if low, ok := codeUnit(r.text[r.at:]); ok && utf16.DecodeRune(c, low) != utf8.RuneError {
		c, r.at = utf16.DecodeRune(c, low), r.at+len(`\u0000`)
	}
	return utf8.AppendRune(value, c)
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(n), err == nil
}

func (r *jsonReader) skipValue(depth int) {
	switch next := r.peek(); {
	case depth > maxDepth:
		r.expected("less nesting")
	case next == '[':
		r.list("[]", "an array", func() { r.skipValue(depth + 1) })
	case next == '{':
		r.object("an object", func([]byte) { r.skipValue(depth + 1) })
	default:
		r.scalar("a value")
	}
}

func (r *jsonReader) end() {
	r.peek()
	if r.at < len(r.text) {
		r.expected("nothing more")
	}
}
