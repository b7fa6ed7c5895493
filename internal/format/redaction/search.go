package redaction

import (
	"bytes"
	"fmt"
	"slices"

	"flume-agent/internal/format/jsontext"
)

// search adds the spans in text. Whole says that it is a body or a header, and not part of one.
func (r *Redactor) search(text []byte, whole bool) {
	if r.err != nil {
		return
	}
	from := len(r.spans)
	// Most text is done with here, before anyone asks whether it is JSON.
	simple := len(r.regexes) == 0 && !has(text, '\\') && !has(text, '%')
	if simple {
		if r.detect(text); len(r.spans) == from {
			return
		}
	}
	start := jsonStart(text, whole)
	if simple && start == len(text) {
		return
	}
	r.spans = r.spans[:from]
	if start < len(text) {
		r.searchJSON(text[:start], text[start:])
		r.shift(from, start)
	}
	if start > 0 {
		r.searchQuotes(text[:start])
		r.match(text, start)
	}
}

func has(text []byte, c byte) bool { return bytes.IndexByte(text, c) >= 0 }

func isBlank(text []byte) bool { return len(bytes.Trim(text, "\ufeff \t\r\n")) == 0 }

// jsonStart returns where the JSON begins that text is or ends with, or else len(text). A bare number counts as text.
func jsonStart(text []byte, whole bool) int {
	if !whole && !has(text, '"') {
		return len(text)
	}
	rest := bytes.TrimLeft(bytes.TrimPrefix(text, []byte(jsontext.ByteOrderMark)), " \t\r\n")
	if len(rest) > 0 && (rest[0] == '[' || rest[0] == '"') && jsontext.Valid(rest) {
		return len(text) - len(rest)
	}
	if len(rest) > 0 && rest[0] == '{' && jsontext.Valid(rest) {
		return len(text) - len(rest)
	}
	if i := lastObjectStart(text); i >= 0 && jsontext.Valid(text[i:]) {
		return i
	}
	return len(text)
}

// lastObjectStart returns the brace that pairs with the one that text ends in, or -1. It reads backwards,
// since the words before an object may have braces and quotes too.
func lastObjectStart(text []byte) int {
	text = bytes.TrimRight(text, " \t\r\n")
	if at(text, len(text)-1) != '}' {
		return -1
	}
	depth, inString := 0, false
	for i, c := range slices.Backward(text) {
		switch {
		case c == '"':
			// Within a string only an escaped quote can follow a backslash, and outside one none is escaped.
			inString = !inString || at(text, i-1) == '\\'
		case inString:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// match adds the matches of the regexes that start before limit.
func (r *Redactor) match(text []byte, limit int) {
	if limit < len(text) && isBlank(text[:limit]) {
		return // That is part of the JSON, which a match from there could break.
	}
	for rule, x := range r.regexes {
		x.Load(text)
		for start, end := r.next(x, 0); end > 0 && start < limit; start, end = r.next(x, end) {
			r.add(start, end, rule, text[start:end])
		}
	}
}

// next returns the next match in the text that is loaded. If there is none, end is 0.
func (r *Redactor) next(x regex, from int) (start, end int) {
	start, end, err := x.Next(from)
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("regex.%s: %w", x.name, err)
	}
	return start, end
}

// searchQuotes searches text that is not JSON. Only within quotes is \n taken for an escape, so that DOMAIN\nancy is whole.
func (r *Redactor) searchQuotes(text []byte) {
	done := 0
	for i := 0; ; {
		quote := bytes.IndexByte(text[i:], '"')
		if quote < 0 {
			break
		}
		start := i + quote + 1
		end := stringEnd(text, start)
		if has(text[start:end], '\\') {
			r.searchLoose(text[done:start], done)
			r.searchString(text[start:end], start)
			done = end
		}
		i = min(end+1, len(text))
	}
	r.searchLoose(text[done:], done)
}

// stringEnd returns the offset of the quote that ends a string, or len(text) if it is cut off.
func stringEnd(text []byte, start int) int {
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return len(text)
}

// searchString searches the inside of a string, which starts at offset.
func (r *Redactor) searchString(text []byte, offset int) {
	from := len(r.spans)
	if has(text, '\\') {
		r.searchDecoded(newDecoder(text, stringEscapes))
	} else {
		r.search(text, false)
	}
	r.shift(from, offset)
}

// searchLoose searches text outside quotes, which starts at offset. What looks like an escape there may be none,
// as in 5%4111111111111111, so a value also counts if it shows only in the text as it stands.
func (r *Redactor) searchLoose(text []byte, offset int) {
	from := len(r.spans)
	if has(text, '%') || has(text, '\\') {
		if d := newDecoder(text, looseEscapes); !d.done() {
			r.searchDecoded(d)
		}
	}
	decoded := len(r.spans)
	r.detect(text)
	if decoded > from {
		kept := slices.DeleteFunc(r.spans[decoded:], func(s span) bool {
			return slices.ContainsFunc(overlapping(r.spans[from:decoded], int(s.start), int(s.end)), func(other span) bool {
				// As it stands, a value takes in the digits of an escape before it, and little else.
				return other.rule == s.rule && other.end >= s.end && (other.start <= s.start || s.rule == emailRule || other.start-s.start <= 2)
			})
		})
		r.spans = r.spans[:decoded+len(kept)]
	}
	r.shift(from, offset)
}

// searchDecoded adds the spans in what d's text stands for.
func (r *Redactor) searchDecoded(d decoder) {
	if r.layer == maxLayers {
		r.err = errTooDeep
		return
	}
	from, text := len(r.spans), d.appendDecoded(r.decoded[r.layer][:0])
	r.decoded[r.layer] = text
	r.layer++
	r.search(text, false)
	r.layer--
	spans := r.merge(from)
	for i := range spans {
		s := &spans[i]
		s.place(d.locate(s.bounds()))
		s.quote = s.quote.within(d.dialect)
	}
}

// detect adds the values of the built-in kinds in text as it stands.
func (r *Redactor) detect(text []byte) {
	if r.Email {
		r.findEmails(text)
	}
	if r.Card {
		r.findCards(text)
	}
	if r.IP {
		r.findIPv4(text)
		r.findIPv6(text)
	}
}
