package javaregex

import (
	"errors"
	"fmt"
	"strings"
)

// Replacement is a compiled replacement string, as Matcher.replaceAll takes it in Java.
type Replacement struct {
	pieces []piece
	tail   string
}

// piece is plain text, and then what a group captured.
type piece struct {
	text  string
	group int
}

// Replacement parses text, in which $1 or ${name} is a group and a backslash
// makes the next character plain. $12 is group 1 and a 2 if there are not 12 groups.
func (p *Pattern) Replacement(text string) (Replacement, error) {
	var r Replacement
	for {
		i := strings.IndexAny(text, `\$`)
		switch {
		case i < 0:
			r.tail += text
			return r, nil
		case text[i] == '$':
			group, rest, err := p.cutGroup(text[i+1:])
			if err != nil {
				return Replacement{}, err
			}
			r.pieces, r.tail, text = append(r.pieces, piece{r.tail + text[:i], group}), "", rest
		case i == len(text)-1:
			return Replacement{}, errors.New("a backslash ends the replacement")
		default:
			r.tail, text = r.tail+text[:i]+text[i+1:i+2], text[i+2:]
		}
	}
}

// cutGroup reads what follows a $.
func (p *Pattern) cutGroup(text string) (group int, rest string, err error) {
	if braced, ok := strings.CutPrefix(text, "{"); ok {
		name, rest, closed := strings.Cut(braced, "}")
		if !closed || p.names[name] == 0 {
			return 0, "", fmt.Errorf("$%s names no group of the regex", text[:len(text)-len(rest)])
		}
		return p.names[name], rest, nil
	}
	if text == "" || !isASCIIDigit(rune(text[0])) {
		return 0, "", errors.New(`$ must be followed by a group's number or {name}; a plain one is \$`)
	}
	group, rest = int(text[0]-'0'), text[1:]
	if group > p.groups {
		return 0, "", fmt.Errorf("the regex has no group %d", group)
	}
	for rest != "" && isASCIIDigit(rune(rest[0])) && group*10+int(rest[0]-'0') <= p.groups {
		group, rest = group*10+int(rest[0]-'0'), rest[1:]
	}
	return group, rest, nil
}

// ReplaceAll appends text to dst with every match replaced, and reports whether
// there was one. If there was none, it appends nothing.
func (m *Matcher) ReplaceAll(dst, text []byte, with Replacement) ([]byte, bool, error) {
	result, done, found := dst, 0, false
	for start, end := range m.all(text) {
		result = append(result, text[done:start]...)
		for _, piece := range with.pieces {
			captured, _ := m.Group(piece.group)
			result = append(append(result, piece.text...), captured...)
		}
		result, done, found = append(result, with.tail...), end, true
	}
	if !found || m.err != nil {
		return dst, false, m.err
	}
	return append(result, text[done:]...), true, nil
}
