package redaction

import (
	"cmp"
	"slices"
)

// span is bytes to replace. It is small and has no pointer, since a text can have one for each of its bytes.
type span struct {
	start, end int32
	// digest is an index into the redactor's digests, if it has a key.
	digest int32
	rule   uint16
	// layer is that of the text in which it was found.
	layer uint8
	quote quote
}

// quote is what goes on both sides of the replacement of a JSON number, escaped as its place requires. Zero is nothing.
type quote uint8

const (
	// plainQuote is a bare quote. Each string that it is in adds one.
	plainQuote quote = 1
	// inURL is a flag, after which no further layer has anything to escape.
	inURL quote = 1 << 7
)

// within returns the quote as it is written in a text of that dialect.
func (q quote) within(in dialect) quote {
	switch {
	case q == 0 || q&inURL != 0:
		return q
	case in == looseEscapes:
		return q | inURL
	default:
		return q + 1
	}
}

func (q quote) append(dst []byte) []byte {
	if q == 0 {
		return dst
	}
	backslash, mark := `\`, `"`
	if q&inURL != 0 {
		backslash, mark = "%5C", "%22"
	}
	for range 1<<(q&^inURL-plainQuote) - 1 {
		dst = append(dst, backslash...)
	}
	return append(dst, mark...)
}

func (s *span) bounds() (start, end int) { return int(s.start), int(s.end) }

func (s *span) place(start, end int) { s.start, s.end = int32(start), int32(end) } //nolint:gosec // Redact limits the size.

// add records a span. Value is what is hashed.
func (r *Redactor) add(start, end, rule int, value []byte) {
	s := span{digest: int32(len(r.digests)), rule: uint16(rule), layer: uint8(r.layer)} //nolint:gosec // All are limited.
	s.place(start, end)
	if r.mac != nil {
		r.mac.Reset()
		r.mac.Write(value)
		r.sum = r.mac.Sum(r.sum[:0])
		r.digests = appendDoubling(r.digests, digest(r.sum))
	}
	r.spans = appendDoubling(r.spans, s)
}

// appendDoubling is append, which grows a long slice by a quarter and so leaves four times its size as garbage.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = append(make([]T, 0, max(2*len(list), 8)), list...)
	}
	return append(list, item)
}

// shift moves the spans from an index on, which were found in a piece of text that starts at offset.
func (r *Redactor) shift(from, offset int) {
	for i := from; i < len(r.spans); i++ {
		start, end := r.spans[i].bounds()
		r.spans[i].place(start+offset, end+offset)
	}
}

// merge sorts the spans from an index on, joins those that overlap, and returns them.
// The one that starts first names the result, or else the longest, or else the most decoded.
func (r *Redactor) merge(from int) []span {
	spans := r.spans[from:]
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(int(a.start-b.start), int(b.end-a.end), int(b.layer)-int(a.layer), int(a.rule)-int(b.rule))
	})
	merged := spans[:1]
	for _, s := range spans[1:] {
		if last := &merged[len(merged)-1]; s.start < last.end {
			last.end = max(last.end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	r.spans = r.spans[:from+len(merged)]
	return merged
}

// overlapping returns those of the merged spans that overlap start to end.
func overlapping(merged []span, start, end int) []span {
	first, _ := slices.BinarySearchFunc(merged, start+1, func(s span, offset int) int { return int(s.end) - offset })
	count, _ := slices.BinarySearchFunc(merged[first:], end, func(s span, offset int) int { return int(s.start) - offset })
	return merged[first : first+count]
}
