package redaction

import (
	"cmp"
	"slices"
)

// span is bytes to replace.
type span struct {
	start, end int
	rule       int32
	// layer is that of the text in which it was found.
	layer int32
	// quote goes on both sides of the replacement of a JSON number, escaped as its place requires.
	quote  string
	digest [16]byte
}

// add records a span. Value is what is hashed.
func (r *Redactor) add(start, end, rule int, value []byte) {
	s := span{start: start, end: end, rule: int32(rule), layer: int32(r.layer)} //nolint:gosec // Both are small.
	if r.mac != nil {
		r.mac.Reset()
		r.mac.Write(value)
		r.sum = r.mac.Sum(r.sum[:0])
		copy(s.digest[:], r.sum)
	}
	r.spans = append(r.spans, s)
}

// shift moves the spans from an index on, which were found in a piece of text that starts at offset.
func (r *Redactor) shift(from, offset int) {
	for i := from; i < len(r.spans); i++ {
		r.spans[i].start += offset
		r.spans[i].end += offset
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
		return cmp.Or(a.start-b.start, b.end-a.end, int(b.layer-a.layer), int(a.rule-b.rule))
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
	first, _ := slices.BinarySearchFunc(merged, start+1, func(s span, offset int) int { return s.end - offset })
	count, _ := slices.BinarySearchFunc(merged[first:], end, func(s span, offset int) int { return s.start - offset })
	return merged[first : first+count]
}
