// Package redaction finds private values in text and JSON, under any escapes, and replaces them.
//
// A search decodes a piece of text, searches the result in the same way, and moves what it found there
// back to the bytes that it came from. So all other bytes stay as they were.
package redaction

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"slices"
	"strings"

	"flume-agent/internal/java/javaregex"
)

// Rules says what to hide, and how.
type Rules struct {
	Email, Card, IP bool
	// Regexes is in order of precedence, which decides the name of a value that several match.
	Regexes []Regex
	// HashKey, unless it is empty, adds a keyed hash of each value to its name.
	HashKey []byte
}

// Regex is a rule of the user's.
type Regex struct {
	// Name must need no escape in JSON.
	Name    string
	Pattern *javaregex.Pattern
}

// MaxRegexes is how many regexes there may be.
const MaxRegexes = 1 << 15

// A rule is an index into Rules.Regexes, or one of these.
const (
	emailRule = MaxRegexes + iota
	cardRule
	ipRule
)

// maxLayers is how many times over text may be escaped. It keeps the time in step with the size.
const maxLayers = 8

// errTooDeep is the error for text that may hide a value under more escapes than are undone.
var errTooDeep = errors.New("the text is escaped more than 8 times over")

// maxSize keeps a text's offsets within a span.
const maxSize = 1 << 30

var errTooLarge = errors.New("the text is over 1 GiB")

// digest is as much of a value's hash as is shown.
type digest [16]byte

// Redactor applies rules, for one goroutine. Once it is warm it allocates nothing for text with nothing to hide.
type Redactor struct {
	Rules
	regexes []regex
	mac     hash.Hash

	spans   []span
	digests []digest
	// layer is how many times the text in hand has been decoded, and decoded has a buffer for each time.
	layer   int
	decoded [maxLayers][]byte
	// view, value, sum and result are scratch space.
	view, value, sum, result []byte
	err                      error
}

type regex struct {
	*javaregex.Matcher
	name string
	// seesEscapes says that the regex has a literal backslash, and so may be written for JSON as it stands.
	seesEscapes bool
	looksBehind bool
}

// New returns a Redactor.
func New(rules Rules) *Redactor {
	r := &Redactor{Rules: rules}
	for _, x := range rules.Regexes {
		source := x.Pattern.String()
		r.regexes = append(r.regexes, regex{
			Matcher: x.Pattern.Matcher(), name: x.Name, seesEscapes: strings.Contains(source, `\\`), looksBehind: strings.Contains(source, "(?<="),
		})
	}
	if len(rules.HashKey) > 0 {
		r.mac = hmac.New(sha256.New, rules.HashKey)
	}
	return r
}

// Redact returns text with its private values replaced, and how many there were. The result is text itself if there
// were none, and is otherwise valid until the next call. With an error, some may not have been found. No error quotes text.
func (r *Redactor) Redact(text []byte) (result []byte, values int, err error) {
	if len(text) > maxSize {
		return nil, 0, errTooLarge
	}
	r.spans, r.digests, r.err = r.spans[:0], r.digests[:0], nil
	for _, x := range r.regexes {
		x.Renew()
	}
	r.search(text, true)
	if r.err != nil {
		return nil, 0, r.err
	}
	if len(r.spans) == 0 {
		return text, 0, nil
	}
	// Measured first, since growing step by step would take several times the result's size.
	size := len(text)
	for _, s := range r.merge(0) {
		r.value = r.appendReplacement(r.value[:0], s)
		size += len(r.value) - int(s.end-s.start)
	}
	result, done := slices.Grow(r.result[:0], size), int32(0)
	for _, s := range r.spans {
		result, done = r.appendReplacement(append(result, text[done:s.start]...), s), s.end
	}
	result = append(result, text[done:]...)
	r.result = result
	return r.result, len(r.spans), nil
}

func (r *Redactor) appendReplacement(dst []byte, s span) []byte {
	dst = append(append(s.quote.append(dst), '['), r.name(int(s.rule))...)
	if r.mac != nil {
		dst = hex.AppendEncode(append(dst, ':'), r.digests[s.digest][:])
	}
	return s.quote.append(append(dst, ']'))
}

func (r *Redactor) name(rule int) string {
	switch rule {
	case emailRule:
		return "email"
	case cardRule:
		return "card"
	case ipRule:
		return "ip"
	default:
		return r.regexes[rule].name
	}
}
