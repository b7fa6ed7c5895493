package javaregex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// class is a set of characters, laid out for scanning.
type class struct {
	set   runeSet
	first byteSet
	// whole has the bytes that a run of the class may hold without a look at their neighbours.
	whole [256]bool
	// stop is the only character not in the class, if that is ASCII, or else -1.
	stop int
	// floor has, in each byte, the character from which on all ASCII is in the class, as for \S or a dot. It is 0 if that would leave out the digits.
	floor uint64
}

const ones = 0x0101010101010101

func newClass(set runeSet) *class {
	c := &class{set: set, first: set.firstBytes(), stop: -1}
	missing := set.inverse()
	doubtful := missing.firstBytes()
	for b := range c.whole {
		c.whole[b] = !doubtful.has(b)
	}
	if r, ok := missing.single(); ok && missing.isASCII() {
		c.stop = int(r)
	}
	lowest := utf8.RuneSelf
	for lowest > 1 && c.whole[lowest-1] {
		lowest--
	}
	if lowest <= '0' {
		c.floor = uint64(lowest) * ones
	}
	return c
}

// skipOne returns the position after the character at pos, if that is in the class.
func (c *class) skipOne(text []byte, pos int) int {
	switch {
	case pos >= len(text) || !c.first.has(int(text[pos])):
		return failed
	case text[pos] < utf8.RuneSelf:
		return pos + 1
	}
	if r, width := utf8.DecodeRune(text[pos:]); c.set.has(r) {
		return pos + width
	}
	return failed
}

// skipUpTo passes at most limit characters of the class, and says how many.
func (c *class) skipUpTo(text []byte, pos, limit int) (end, count int) {
	for ; count < limit && pos < len(text); count++ {
		if b := text[pos]; b < utf8.RuneSelf && c.whole[b] {
			pos++
		} else if next := c.skipOne(text, pos); next != failed {
			pos = next
		} else {
			break
		}
	}
	return pos, count
}

// skipAll returns the end of the run of the class at pos.
func (c *class) skipAll(text []byte, pos int) int {
	if c.stop >= 0 {
		if i := bytes.IndexByte(text[pos:], byte(c.stop)); i >= 0 {
			return pos + i
		}
		return len(text)
	}
	for {
		for c.floor != 0 && pos+8 <= len(text) {
			// A byte's top bit ends up set if it was set, or the byte is below the floor. A borrow spoils only later bytes.
			word := binary.LittleEndian.Uint64(text[pos:])
			if doubtful := (word | (word - c.floor)) & (0x80 * ones); doubtful != 0 {
				pos += bits.TrailingZeros64(doubtful) / 8
				break
			}
			pos += 8
		}
		for uint(pos) < uint(len(text)) && c.whole[text[pos]] {
			pos++
		}
		if pos == len(text) || text[pos] < utf8.RuneSelf {
			return pos
		}
		next := c.skipOne(text, pos)
		if next == failed {
			return pos
		}
		pos = next
	}
}

// span matches a repeated class, and leaves one frame for all its other lengths.
func (m *Matcher) span(in *instruction, pos int) int {
	remembers := m.remembers(in)
	if remembers && in.max != unbounded {
		seen := m.visit(in, pos)
		if seen {
			return failed
		}
	}
	low, count := in.class.skipUpTo(m.text, pos, in.min)
	m.steps -= int64(count)
	var end int
	switch {
	case count < in.min:
		return failed
	case in.min == in.max:
		return low
	case in.greed == lazy:
		return m.takeFewest(in, low, in.max-in.min)
	case in.max != unbounded:
		end, _ = in.class.skipUpTo(m.text, low, in.max-in.min)
	case remembers:
		end = m.skipUnvisited(in, low)
	default:
		end = in.class.skipAll(m.text, low)
	}
	m.steps -= int64(max(end-low, 0))
	if in.greed == possessive {
		return end
	}
	return m.giveBack(in, end, low)
}

// skipUnvisited is skipAll, short of the ends that have failed before.
func (m *Matcher) skipUnvisited(in *instruction, pos int) int {
	end := failed
	for ; pos != failed; pos = in.class.skipOne(m.text, pos) {
		seen := m.visit(in, pos)
		if seen {
			break
		}
		end = pos
	}
	if pos != failed && in.greed == possessive {
		return failed
	}
	return end
}

// giveBack returns the last end of a greedy span, from pos down to low, at which the rest may match.
func (m *Matcher) giveBack(in *instruction, pos, low int) int {
	text, rest, from := m.text, &in.next.first, pos
	for pos >= low && !rest.admits(text, pos) {
		pos--
	}
	if pos < low {
		return failed
	}
	if pos < from && !utf8.RuneStart(text[pos]) {
		pos = before(text, pos+1)
	}
	if pos > low {
		m.push(frame{in, pos, low})
	}
	return pos
}

// takeFewest returns the first end of a lazy span, within limit characters of pos, at which the rest may match.
func (m *Matcher) takeFewest(in *instruction, pos, limit int) int {
	text, rest := m.text, &in.next.first
	remembers := m.remembers(in) && in.max == unbounded
	for ; pos != failed && limit >= 0; pos, limit = in.class.skipOne(text, pos), limit-1 {
		if remembers {
			seen := m.visit(in, pos)
			if seen {
				break
			}
		}
		from := pos
		for !remembers && in.max == unbounded && pos < len(text) && in.class.whole[text[pos]] && !rest.has(int(text[pos])) {
			pos++
		}
		m.steps -= int64(pos - from + 1)
		if rest.admits(text, pos) {
			m.push(frame{in, pos, limit})
			return pos
		}
	}
	return failed
}
