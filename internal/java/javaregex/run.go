package javaregex

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	// failed takes the place of a position when there is no match.
	failed = -1
	// anywhere is the mustEnd of a match that may end where it likes.
	anywhere = -1
)

// frame is a way to go on after a failure, or, without an instruction, a register to restore on the way back.
type frame struct {
	in *instruction
	// pos is where the instruction was left, or the register's old value.
	pos int
	// n is a greedy span's lowest end, the characters a lazy one may still take, or the register.
	n int
}

// run matches from in at pos, and returns where the match ends. On failure the
// stack is as it was; on success the frames that were not used are still on it.
func (m *Matcher) run(in *instruction, pos, mustEnd int) int {
	text, base := m.text, len(m.stack)
	for {
		m.steps--
		if m.steps < 0 {
			goesOn := m.useReserve()
			if !goesOn {
				return failed
			}
		}
		next := in.next
		switch in.op {
		case opMatch:
			if mustEnd == anywhere || pos == mustEnd {
				return pos
			}
			pos = failed
		case opLiteral:
			pos = skipText(text, pos, in.text)
		case opChar:
			if pos < len(text) && text[pos] < utf8.RuneSelf && in.class.whole[text[pos]] {
				pos++
			} else {
				pos = in.class.skipOne(text, pos)
			}
		case opSpan:
			if !in.simple || len(m.visited) > 0 {
				pos = m.span(in, pos)
			} else if end := in.class.skipAll(text, pos); end-pos >= in.min {
				m.steps, pos = m.steps-int64(end-pos), end
			} else {
				pos = failed
			}
		case opFork:
			seen := false
			if m.remembers(in) {
				seen = m.visit(in, pos)
			}
			switch {
			case seen:
				pos = failed
			case !next.first.admits(text, pos):
				next = in.other
			case in.other.first.admits(text, pos):
				m.push(frame{in: in, pos: pos})
			}
		case opSave:
			if len(m.stack) > 0 {
				m.push(frame{pos: m.registers[in.register], n: in.register})
			}
			m.registers[in.register] = pos
		case opLoopCheck:
			if m.registers[in.register] == pos {
				next = in.other
			}
		case opAssert:
			if !m.holds(in, pos) {
				pos = failed
			}
		case opBackref:
			pos = m.backref(in, pos)
		case opAhead:
			if !in.negated || in.other.first.admits(text, pos) {
				pos = m.enclosed(in, pos)
			}
		default:
			pos = m.enclosed(in, pos)
		}
		in = next
		if pos == failed {
			in, pos = m.backtrack(base)
			if in == nil {
				return failed
			}
		}
		// With no way back, there is nothing to restore, and the edge of a group needs no turn of its own.
		for ; in.op == opSave && len(m.stack) == 0; in = in.next {
			m.registers[in.register] = pos
		}
	}
}

func skipText(text []byte, pos int, want string) int {
	end := pos + len(want)
	if end > len(text) || text[pos] != want[0] || len(want) > 1 && string(text[pos:end]) != want {
		return failed
	}
	return end
}

func (m *Matcher) push(f frame) {
	m.stack = append(m.stack, f)
	if len(m.stack) > maxFrames {
		m.giveUp()
	}
}

// backtrack returns the latest alternative above base, or nil.
func (m *Matcher) backtrack(base int) (*instruction, int) {
	for len(m.stack) > base {
		f := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		pos := failed
		switch {
		case f.in == nil:
			m.registers[f.n] = f.pos
		case f.in.op == opFork:
			return f.in.other, f.pos
		case f.in.greed == lazy:
			pos = m.takeFewest(f.in, f.in.class.skipOne(m.text, f.pos), f.n-1)
		default:
			pos = m.giveBack(f.in, before(m.text, f.pos), f.n)
		}
		if pos != failed {
			return f.in.next, pos
		}
	}
	return nil, failed
}

// enclosed runs an atomic group or a lookaround, none of whose alternatives are tried once it has matched.
func (m *Matcher) enclosed(in *instruction, pos int) int {
	base := len(m.stack)
	// Registers are only saved above some frame. This one restores register 0, which is not yet in use.
	m.push(frame{})
	var end int
	if in.op == opBehind {
		end = m.behind(in, pos)
	} else {
		end = m.run(in.other, pos, anywhere)
	}
	if end == failed {
		m.stack = m.stack[:base]
	} else {
		kept := slices.DeleteFunc(m.stack[base:], func(f frame) bool { return f.in != nil || f.n == 0 })
		m.stack = m.stack[:base+len(kept)]
	}
	switch {
	case in.op == opAtomic:
		return end
	case (end == failed) == in.negated:
		return pos
	default:
		return failed
	}
}

// behind tries the shortest match that ends at pos first.
func (m *Matcher) behind(in *instruction, pos int) int {
	for start, length := pos, 0; start >= 0 && length <= in.max && m.err == nil; start, length = before(m.text, start), length+1 {
		m.steps--
		if length < in.min || !in.other.first.admits(m.text, start) {
			continue
		}
		end := m.run(in.other, start, pos)
		if end != failed {
			return pos
		}
	}
	return failed
}

func (m *Matcher) backref(in *instruction, pos int) int {
	captured, ok := m.Group(in.register / 2)
	m.steps -= int64(len(captured))
	switch {
	case !ok:
		return failed
	case bytes.HasPrefix(m.text[pos:], captured):
		return pos + len(captured)
	case !in.flags.has(ignoreCase):
		return failed
	}
	for _, want := range string(captured) {
		r, width := utf8.DecodeRune(m.text[pos:])
		if width == 0 || !sameLetter(r, want, in.flags) {
			return failed
		}
		pos += width
	}
	return pos
}

// after returns the position one character on, which from the end of the text is past it.
func after(text []byte, pos int) int {
	if pos >= len(text) || text[pos] < utf8.RuneSelf {
		return pos + 1
	}
	_, width := utf8.DecodeRune(text[pos:])
	return pos + width
}

// before returns the position one character back, which from the start of the text is -1.
func before(text []byte, pos int) int {
	if pos == 0 || text[pos-1] < utf8.RuneSelf {
		return pos - 1
	}
	_, width := utf8.DecodeLastRune(text[:pos])
	return pos - width
}
