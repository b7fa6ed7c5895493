package javaregex

import (
	"fmt"
	"strings"
)

const (
	endOfPattern = -1
	// quoted marks a character between \Q and \E, so that it equals no operator.
	quoted = 1 << 30
)

// scanner reads a regex by characters. After an error it is at the end.
type scanner struct {
	runes []rune
	at    int
	flags flags
	err   error
}

// markQuoted removes each \Q and \E, and marks what is between them.
func markQuoted(source []rune) []rune {
	var runes []rune
	inQuote := false
	for i := 0; i < len(source); i++ {
		escapes := source[i] == '\\' && i+1 < len(source)
		switch {
		case escapes && !inQuote && source[i+1] == 'Q', escapes && inQuote && source[i+1] == 'E':
			inQuote = !inQuote
			i++
		case inQuote && !isASCIILetter(source[i]):
			runes = append(runes, source[i]|quoted)
		case escapes:
			runes = append(runes, '\\', source[i+1])
			i++
		default:
			runes = append(runes, source[i])
		}
	}
	return runes
}

// failf keeps the first error, and shows where it arose by the text before it.
func (s *scanner) failf(format string, args ...any) {
	if s.err == nil {
		var before strings.Builder
		for _, r := range s.runes[max(s.at-20, 0):s.at] {
			before.WriteRune(r &^ quoted)
		}
		s.err = fmt.Errorf("%s, at `%s`", fmt.Sprintf(format, args...), &before)
	}
	s.at = len(s.runes)
}

// lookRaw returns the character that is ahead by offset, even within a comment.
func (s *scanner) lookRaw(offset int) rune {
	if s.at+offset >= len(s.runes) {
		return endOfPattern
	}
	return s.runes[s.at+offset]
}

func (s *scanner) nextRaw() rune {
	r := s.lookRaw(0)
	s.at = min(s.at+1, len(s.runes))
	return r
}

// peek returns the next character, past the white space and comments that (?x) allows.
func (s *scanner) peek() rune {
	for inComment := false; s.flags.has(comments) && s.at < len(s.runes); s.at++ {
		r := s.runes[s.at]
		inComment = (inComment || r == '#') && !endsLine(r, s.flags)
		if !inComment && r != ' ' && (r < '\t' || r > '\r') {
			break
		}
	}
	return s.lookRaw(0)
}

func (s *scanner) next() rune {
	s.peek()
	return s.nextRaw()
}

func (s *scanner) accept(r rune) bool {
	if s.peek() != r {
		return false
	}
	s.at++
	return true
}

// number reads up to limit digits. A value past unbounded stays just past it.
func (s *scanner) number(base, limit int) (n int64, digits int) {
	for ; digits < limit; digits++ {
		r := s.peek()
		if 'A' <= r && r <= 'F' {
			r += 'a' - 'A'
		}
		digit := strings.IndexRune("0123456789abcdef"[:base], r)
		if digit < 0 {
			break
		}
		n = min(n*int64(base)+int64(digit), unbounded+1)
		s.at++
	}
	return n, digits
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isASCIIDigit(r rune) bool  { return '0' <= r && r <= '9' }
