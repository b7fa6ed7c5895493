package javaregex

import (
	"bytes"
	"slices"
)

// shortcuts is what lets a search skip positions where no match can start.
type shortcuts struct {
	anchored bool
	// Every match starts offset bytes into searchText, and holds required. Either may be empty.
	searchText, required []byte
	offset               int
	// shape has bit i set for each byte that a match may have at offset i, up to shapeLength.
	shape       [256]uint8
	shapeLength int
	// leading is a span without limit that starts the regex.
	leading *instruction
}

const maxShape = 8

func findShortcuts(tree *node, p *program) shortcuts {
	var s shortcuts
	shape, _ := shapeOf(tree)
	if len(shape) < 2 {
		shape = []byteSet{p.entry.first}
	}
	s.shapeLength = len(shape)
	for i := range shape {
		for b := range s.shape {
			if shape[i].has(b) {
				s.shape[b] |= 1 << i
			}
		}
	}
	in := p.entry
	for in.op == opSave {
		in = in.next
	}
	switch {
	case in.op == opAssert:
		s.anchored = in.assert == atTextStart
	case in.op == opLiteral:
		s.searchText = []byte(in.text)
	case in.op == opBehind && !in.negated && in.other.op == opLiteral && in.other.next.op == opMatch:
		s.searchText, s.offset = []byte(in.other.text), len(in.other.text)
	case in.op == opSpan && in.max == unbounded && in.loop == 0:
		s.leading = in
	}
	// An anchored regex mostly fails sooner than a look through the whole text would.
	if required := requiredText(tree); len(required) > len(s.searchText) && !s.anchored {
		s.required = []byte(required)
	}
	return s
}

// nextStart returns the first position from pos on at which a match may start, or -1.
func (p *Pattern) nextStart(text []byte, pos int) int {
	switch {
	case p.searchText != nil:
		for from := max(pos-p.offset, 0); ; from++ {
			i := bytes.Index(text[from:], p.searchText)
			if i < 0 {
				break
			}
			from += i
			if p.fitsShape(text[from+p.offset:], len(p.searchText)-p.offset) {
				return from + p.offset
			}
		}
	case p.shapeLength > 1:
		// Bit i of fits says that the last i+1 bytes fit the start of the shape.
		fits, whole := uint8(0), uint8(1)<<(p.shapeLength-1)
		for i, b := range text[pos:] {
			fits = (fits<<1 | 1) & p.shape[b]
			if fits >= whole {
				return pos + i + 1 - p.shapeLength
			}
		}
	default:
		for i, b := range text[pos:] {
			if p.shape[b] != 0 {
				return pos + i
			}
		}
		if p.entry.first.has(endOfText) {
			return len(text)
		}
	}
	return -1
}

// fitsShape checks the start of text, past the bytes that are known to fit.
func (p *Pattern) fitsShape(text []byte, known int) bool {
	for i := known; i < min(p.shapeLength, len(text)); i++ {
		if p.shape[text[i]]&(1<<i) == 0 {
			return false
		}
	}
	return true
}

// lastFailure returns how far on a failure at pos is sure to repeat. From later
// in the run of a leading span there are no other ends to try, so it repeats all
// along that run, unless a back reference makes the start matter.
func (p *Pattern) lastFailure(text []byte, pos int) int {
	span := p.leading
	if span == nil {
		return pos
	}
	end := span.class.skipAll(text, pos)
	if p.rows > 0 || span.greed == possessive && !span.next.first.admits(text, end) {
		return end
	}
	return pos
}

// shapeOf returns the bytes that a match of n may have at each of its first
// offsets, and whether every match is just that long.
func shapeOf(n *node) (shape []byteSet, exact bool) {
	subs := n.subs
	switch n.kind {
	case kindAhead, kindBehind, kindAssert:
		return nil, true
	case kindBackref:
		return nil, false
	case kindSet:
		r, ok := n.literal()
		if !ok {
			return []byteSet{n.set.firstBytes()}, n.set.isASCII()
		}
		for _, b := range []byte(string(r)) {
			shape = append(shape, oneByte(b))
		}
		return shape, true
	case kindChoice:
		shape, exact = shapeOf(subs[0])
		for _, branch := range subs[1:] {
			other, otherExact := shapeOf(branch)
			exact = exact && otherExact && len(other) == len(shape)
			shape = shape[:min(len(shape), len(other))]
			for i := range shape {
				shape[i] = shape[i].or(other[i])
			}
		}
		return shape, exact
	case kindRepeat:
		shape, exact = shapeOf(subs[0])
		if !exact && n.min > 0 {
			return shape, false
		}
		shape = slices.Repeat(shape, min(n.min, maxShape))
		return shape[:min(len(shape), maxShape)], n.min == n.max && len(shape) < maxShape
	}
	for _, sub := range subs {
		more, exact := shapeOf(sub)
		shape = append(shape, more...)
		if !exact || len(shape) >= maxShape {
			return shape[:min(len(shape), maxShape)], false
		}
	}
	return shape, true
}

// requiredText returns the longest plain text that every match of n holds.
func requiredText(n *node) string {
	if n.kind != kindSequence && n.kind != kindCapture && n.kind != kindAtomic && (n.kind != kindRepeat || n.min == 0) {
		return ""
	}
	longest := ""
	for items := n.subs; len(items) > 0; {
		text, count := trailingLiteral(items)
		if count == 0 {
			text = requiredText(items[len(items)-1])
		}
		if len(text) > len(longest) {
			longest = text
		}
		items = items[:len(items)-max(count, 1)]
	}
	return longest
}
