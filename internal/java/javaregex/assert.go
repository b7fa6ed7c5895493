package javaregex

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

type assertion uint8

const (
	atTextStart assertion = iota
	atTextEnd
	atLineStart
	atLineEnd
	atLastLineEnd
	atWordEdge
	offWordEdge
	atPreviousEnd
)

func (m *Matcher) holds(in *instruction, pos int) bool {
	text := m.text
	switch in.assert {
	case atTextStart:
		return pos == 0
	case atTextEnd:
		return pos == len(text)
	case atLineStart:
		previous, _ := utf8.DecodeLastRune(text[:pos])
		return pos < len(text) && (pos == 0 || endsLine(previous, in.flags) && !splitsCRLF(text, pos, in.flags))
	case atLineEnd, atLastLineEnd:
		r, width := utf8.DecodeRune(text[pos:])
		if width == 0 || !endsLine(r, in.flags) || splitsCRLF(text, pos, in.flags) {
			return width == 0
		}
		return in.assert == atLineEnd || pos+width == len(text) || pos+2 == len(text) && splitsCRLF(text, pos+1, in.flags)
	case atWordEdge, offWordEdge:
		onEdge := m.inWord(before(text, pos), in.flags) != m.inWord(pos, in.flags)
		return onEdge == (in.assert == atWordEdge)
	default:
		return pos == m.previousEnd
	}
}

func endsLine(r rune, f flags) bool {
	return r == '\n' || !f.has(unixLines) && (r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029')
}

func splitsCRLF(text []byte, pos int, f flags) bool {
	return pos > 0 && text[pos-1] == '\r' && text[pos] == '\n' && !f.has(unixLines)
}

var unicodeWord = sync.OnceValue(func() runeSet { return unicodeClass("WORD", 0) })

// inWord reports whether the character at pos is part of a word for \b, which
// unlike \w knows the letters of every script, and the accents that follow them.
func (m *Matcher) inWord(pos int, f flags) bool {
	if pos < 0 || pos == len(m.text) {
		return false
	}
	if r := rune(m.text[pos]); r < utf8.RuneSelf {
		return isASCIILetter(r) || isASCIIDigit(r) || r == '_'
	}
	r, _ := utf8.DecodeRune(m.text[pos:])
	if f.has(unicodeClasses) {
		return unicodeWord().has(r)
	}
	for pos > 0 && unicode.Is(unicode.Mn, r) {
		m.steps--
		pos = before(m.text, pos)
		r, _ = utf8.DecodeRune(m.text[pos:])
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}
