package redaction

import (
	"bytes"
	"slices"
)

// token is a key or a value that holds no other, in valid JSON. A string's bounds leave its quotes out.
type token struct {
	start, end    int
	quoted, isKey bool
}

// after is the offset past the token and its quote.
func (t token) after() int {
	if t.quoted {
		return t.end + 1
	}
	return t.end
}

// nextToken returns the first token from an offset between tokens on. Past the last, it starts at len(doc).
func nextToken(doc []byte, i int) token {
	for i < len(doc) && isPunctuation(doc[i]) {
		i++
	}
	if i < len(doc) && doc[i] == '"' {
		t := token{start: i + 1, end: stringEnd(doc, i+1), quoted: true}
		t.isKey = at(doc, runEnd(doc, t.after(), func(c byte) bool { return c <= ' ' })) == ':'
		return t
	}
	t := token{start: i, end: i}
	for t.end < len(doc) && !isPunctuation(doc[t.end]) {
		t.end++
	}
	return t
}

func isPunctuation(c byte) bool {
	return c <= ' ' || c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']'
}

// searchJSON adds the spans in a valid document that follows the text lead. None reaches out of its token, so the document stays valid.
func (r *Redactor) searchJSON(lead, doc []byte) {
	from := len(r.spans)
	spaced, previous := false, 0
	for t := nextToken(doc, 0); t.start < len(doc); t = nextToken(doc, previous) {
		spaced = spaced || len(r.regexes) > 0 && bytes.ContainsAny(doc[previous:t.start], " \t\r\n")
		if previous = t.after(); t.quoted {
			r.searchString(doc[t.start:t.end], t.start)
		} else if digits := doc[t.start:t.end]; digits[0] <= '9' {
			before := len(r.spans)
			r.detect(digits)
			r.match(digits, len(digits))
			if found := r.merge(before); len(found) > 0 {
				found[0].place(t.start, t.end)
				found[0].quote = plainQuote
				r.spans = r.spans[:before+1]
			}
		}
	}
	if len(r.regexes) == 0 {
		return
	}
	across := crossing{Redactor: r, doc: doc, inTokens: r.merge(from)}
	if !isBlank(lead) {
		across.lead = lead
	}
	across.match(flatJSON)
	if spaced || bytes.ContainsAny(doc[previous:], " \t\r\n") {
		across.match(compactJSON)
	}
	if has(doc, '\\') && slices.ContainsFunc(r.regexes, func(x regex) bool { return x.seesEscapes }) {
		across.match(verbatimJSON)
	}
}

// crossing is a search for the matches that need more than one token, such as those of "password":"[^"]*".
type crossing struct {
	*Redactor
	// lead is the text before the document, which a lookbehind such as (?<=body=) must see.
	lead, doc []byte
	// inTokens is what the search of each token by itself has found.
	inTokens []span
}

// match runs the regexes on one view of the whole document.
func (c *crossing) match(in dialect) {
	fresh := newDecoder(c.doc, in)
	c.view = fresh.appendDecoded(append(c.view[:0], c.lead...))
	for rule, x := range c.regexes {
		if in == verbatimJSON && !x.seesEscapes {
			continue
		}
		// Going back over what a match has run across takes time. When the allowance is spent, such a match counts in full.
		allowance := 1<<24 + 8*len(c.doc)
		d, t := fresh, nextToken(c.doc, 0)
		view, lead := c.view, len(c.lead)
		if !x.looksBehind {
			view, lead = view[lead:], 0 // So ^ matches where the document starts.
		}
		x.Load(view)
		for start, end := c.next(x, lead); end > 0; start, end = c.next(x, end) {
			from, _ := d.locate(start-lead, start-lead)
			for t.start < len(c.doc) && t.after() <= from {
				t = nextToken(c.doc, t.after())
			}
			if inValue := t.quoted && !t.isKey && from >= t.start; inValue && allowance > 0 {
				ahead := d
				if _, to := ahead.locate(start-lead, end-lead); c.isRepeat(rule, t, from, to) {
					if to > t.end {
						allowance, end = allowance-(end-start), stringEnd(view, start)+1
					}
					continue
				}
			}
			_, to := d.locate(end-lead, end-lead)
			t = c.hide(rule, t, from, to)
		}
	}
}

// isRepeat reports whether a match that starts in the string t is one that the search of t has found better. That
// search knows where the string ends, which token=\S+ does not, and what its escapes stand for.
func (c *crossing) isRepeat(rule int, t token, from, to int) bool {
	return (to > t.end || has(c.doc[from:to], '\\')) &&
		slices.ContainsFunc(overlapping(c.inTokens, from, min(to, t.end)), func(s span) bool { return int(s.rule) == rule })
}

// hide adds the values that a match touches, from the token first on, or else its keys. It returns the last token that it touches.
func (c *crossing) hide(rule int, first token, from, to int) token {
	last := first
	for _, keys := range []bool{false, true} {
		touched := false
		for t := first; t.start < len(c.doc) && t.start <= to; t = nextToken(c.doc, t.after()) {
			if t.isKey == keys && (t.quoted || t.start < to) {
				c.hidePart(rule, t, max(from, t.start), min(to, t.end))
				touched = true
			}
			if last = t; t.after() >= to {
				break
			}
		}
		if touched {
			break
		}
	}
	return last
}

// isHidden reports whether the search of a token has found just this, which need not be kept twice.
func (c *crossing) isHidden(rule, from, to int) bool {
	found := overlapping(c.inTokens, from, to)
	return len(found) == 1 && int(found[0].rule) == rule && int(found[0].start) == from && int(found[0].end) == to
}

func (c *crossing) hidePart(rule int, t token, from, to int) {
	switch {
	case !t.quoted:
		c.add(t.start, t.end, rule, c.doc[from:to])
		c.spans[len(c.spans)-1].quote = plainQuote
	case from < to && !c.isHidden(rule, from, to):
		c.value = newDecoder(c.doc[from:to], stringEscapes).appendDecoded(c.value[:0])
		c.add(from, to, rule, c.value)
	}
}
