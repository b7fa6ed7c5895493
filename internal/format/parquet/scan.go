package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"flume-agent/internal/format/jsontext"
)

var (
	errNotObject = errors.New("the body is not a JSON object")
	errTooDeep   = fmt.Errorf("the body nests more than %d deep", jsontext.MaxDepth)
)

// fieldSet is the fields of one object that columns read. It is keyed by a name's length, which costs less than a hash.
type fieldSet [32][]*field

type field struct {
	name string
	// slots is the columns that take this field's value.
	slots []int
	// inner is the fields that columns read inside it, or nil.
	inner *fieldSet
}

func (f *fieldSet) find(name string) *field {
	for _, known := range f[len(name)%len(f)] {
		// Most names of one length differ in their first byte, and that test needs no call.
		if name != "" && known.name[0] == name[0] && known.name == name {
			return known
		}
	}
	return nil
}

// add has the value at a path of names, none of them empty, go into a slot.
func (f *fieldSet) add(path []string, slot int) {
	first := f.find(path[0])
	if first == nil {
		first = &field{name: path[0]}
		same := &f[len(first.name)%len(f)]
		*same = append(*same, first)
	}
	if len(path) == 1 {
		first.slots = append(first.slots, slot)
		return
	}
	first.inner = cmp.Or(first.inner, new(fieldSet))
	first.inner.add(path[1:], slot)
}

// scanner checks JSON and picks out fields in the same pass.
// Its functions take the place where something starts, and return where it ends, or -1.
type scanner struct {
	text string
	// found has each wanted field's value as it is written, or "".
	found   []string
	tooDeep bool
}

// scanObject fills found from a body.
func scanObject(body string, fields *fieldSet, found []string) error {
	clear(found)
	s := scanner{text: body, found: found}
	switch start := s.space(0); {
	case s.at(start) == '{' && s.space(s.object(start, 1, fields)) == len(body):
		return nil
	case s.tooDeep:
		return errTooDeep
	}
	return errNotObject
}

func validJSON(text string) bool {
	s := scanner{text: text}
	return s.space(s.value(s.space(0), 0, nil)) == len(text)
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

func (s *scanner) value(i, depth int, fields *fieldSet) int {
	switch c := s.at(i); c {
	case '"':
		end, _ := s.quoted(i)
		return end
	case '{', '[':
		if depth >= jsontext.MaxDepth {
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

func (s *scanner) object(i, depth int, fields *fieldSet) int {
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
				name = string(jsontext.AppendUnescaped(nil, name))
			}
			wanted = fields.find(name)
		}
		end := s.member(s.space(colon+1), depth, wanted)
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
		// The first of two fields with one name counts, as it does for gjson.
		if end >= 0 && s.found[slot] == "" {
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

const unitSize = len(`\u0000`)

// codeUnit reads the \u escape that text starts with, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= unitSize && strings.HasPrefix(text, `\u`) {
		if unit, err := strconv.ParseUint(text[2:unitSize], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

// appendPaired appends valid JSON with \ufffd for each half of a surrogate pair that stands alone, which strict readers refuse.
func appendPaired(dst []byte, text string) []byte {
	for i := strings.IndexByte(text, '\\'); i >= 0; i = strings.IndexByte(text, '\\') {
		dst, text = append(dst, text[:i]...), text[i:]
		switch unit := codeUnit(text); {
		case !utf16.IsSurrogate(unit):
			dst, text = append(dst, text[:2]...), text[2:]
		case utf16.DecodeRune(unit, codeUnit(text[unitSize:])) == utf8.RuneError:
			dst, text = append(dst, `\ufffd`...), text[unitSize:]
		default:
			dst, text = append(dst, text[:2*unitSize]...), text[2*unitSize:]
		}
	}
	return append(dst, text...)
}
