package jsonedit

import (
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// members walks over an object or an array, which must be valid JSON.
type members struct {
	text    string
	isArray bool
	// An element has no name, so there Start, NameEnd and Value are the same.
	jsontext.Span
	// name has its escapes undone.
	name  string
	index int
}

func isContainer(value string) bool { return value != "" && (value[0] == '{' || value[0] == '[') }

// membersOf starts with an empty span before the first member.
func membersOf(container string) members {
	return members{text: container, isArray: container[0] == '[', Span: jsontext.Span{End: skipSeparators(container, 1)}, index: -1}
}

// next moves to the next member. After the last, it leaves the span as it is.
func (m *members) next(scratch *[]byte) bool {
	text := m.text
	i := skipSeparators(text, m.End)
	if text[i] == '}' || text[i] == ']' {
		return false
	}
	m.Start, m.NameEnd = i, i
	m.index++
	if !m.isArray {
		name := text[i+1:]
		n := jsontext.PlainPrefix(name)
		if m.name = name[:n]; name[n] != '"' {
			n = jsontext.ClosingQuote(name)
			*scratch = jsontext.AppendUnescaped((*scratch)[:0], name[:n])
			m.name = nocopy.String(*scratch)
		}
		m.NameEnd = i + n + 2
		i = skipSeparators(text, m.NameEnd)
	}
	m.Value, m.End = i, skipValue(text, i)
	return true
}

func (m *members) is(s *step) bool {
	if m.isArray {
		return s.each || s.index == m.index
	}
	return s.isName(m.name)
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipSeparators(text string, i int) int {
	for i < len(text) && isSeparator(text[i]) {
		i++
	}
	return i
}

// skipValue returns the end of the value that starts at i, which is inside an object or an array.
func skipValue(text string, i int) int {
	for depth := 0; ; {
		switch text[i] {
		case '"':
			if i += 1 + jsontext.PlainPrefix(text[i+1:]); text[i] != '"' {
				i += jsontext.ClosingQuote(text[i:])
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		default:
			for depth == 0 && !isSeparator(text[i+1]) && text[i+1] != '}' && text[i+1] != ']' {
				i++
			}
		}
		if i++; depth == 0 {
			return i
		}
	}
}
