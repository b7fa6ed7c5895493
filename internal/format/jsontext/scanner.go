package jsontext

import (
	"math/bits"
	"strings"
)

// scanner checks JSON and picks out fields in the same pass.
// Its functions take the place where something starts, and return where it ends, or -1.
type scanner struct {
	text string
	// found has each wanted field's value as it is written, or "".
	found []string
	// outline collects the outermost object's members. It becomes nil at one that it cannot hold.
	outline          []Span
	repeats, tooDeep bool
}

// at returns 0 outside the text, so that a failure passes through the steps that follow it.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for c := s.at(i); c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); c = s.at(i) {
		i++
	}
	return i
}

func (s *scanner) value(i, depth int, fields *Fields) int {
	switch c := s.at(i); c {
	case '"':
		end, _ := s.quoted(i)
		return end
	case '{', '[':
		if depth >= MaxDepth {
			s.tooDeep = true
			return -1
		}
		if c == '{' {
			return s.object(i, depth+1, fields)
		}
		return s.array(i, depth+1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

func (s *scanner) word(i int, word string) int {
	if strings.HasPrefix(s.text[i:], word) {
		return i + len(word)
	}
	return -1
}

func (s *scanner) object(i, depth int, fields *Fields) int {
	if i = s.space(i + 1); s.at(i) == '}' {
		return i + 1
	}
	for s.at(i) == '"' {
		nameEnd, escaped := s.quoted(i)
		colon := s.space(nameEnd)
		if s.at(colon) != ':' {
			break
		}
		var wanted *field
		if fields != nil {
			name := s.text[i+1 : nameEnd-1]
			if escaped {
				name = string(AppendUnescaped(nil, name))
			}
			wanted = fields.find(name)
		}
		start := s.space(colon + 1)
		end := s.member(start, depth, wanted)
		if n := len(s.outline); depth == 1 && n < cap(s.outline) && !escaped {
			s.outline = s.outline[:n+1]
			s.outline[n] = Span{i, nameEnd, start, end}
		} else if depth == 1 {
			s.outline = nil
		}
		if i = s.space(end); s.at(i) != ',' {
			return s.closing(i, '}')
		}
		i = s.space(i + 1)
	}
	return -1
}

func (s *scanner) member(start, depth int, wanted *field) int {
	if wanted == nil {
		return s.value(start, depth, nil)
	}
	end := s.value(start, depth, wanted.inner)
	for _, slot := range wanted.slots {
		if s.found[slot] != "" {
			s.repeats = true
		} else if end >= 0 {
			s.found[slot] = s.text[start:end]
		}
	}
	return end
}

func (s *scanner) array(i, depth int) int {
	if i = s.space(i + 1); s.at(i) == ']' {
		return i + 1
	}
	for {
		if i = s.space(s.value(i, depth, nil)); s.at(i) != ',' {
			return s.closing(i, ']')
		}
		i = s.space(i + 1)
	}
}

func (s *scanner) closing(i int, bracket byte) int {
	if s.at(i) == bracket {
		return i + 1
	}
	return -1
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	i := start
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return -1
	}
	return i
}

func (s *scanner) quoted(i int) (end int, escaped bool) {
	for i++; ; {
		i = skipPlain(s.text, i)
		switch c := s.at(i); {
		case c == '"':
			return i + 1, escaped
		case c != '\\':
			return -1, false
		case strings.IndexByte(`"\/bfnrt`, s.at(i+1)) >= 0:
			i += 2
		case codeUnit(s.text[i:]) >= 0:
			i += unitSize
		default:
			return -1, false
		}
		escaped = true
	}
}

// skipPlain goes on to the next quote, backslash or control character, eight bytes at a time.
func skipPlain(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		t := text[i : i+8]
		word := uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 |
			uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56
		// A subtraction sets the high bit of each byte that was less than what it took away.
		if hits := ((word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones) | (word - ones*' ')) &^ word & highs; hits != 0 {
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
