package jsonedit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a value, as in user.id or items.0.price. It is the plain part of gjson's syntax.
type Path struct {
	text  string
	steps []step
}

// A step is a member's name. In an array it is an index, if it is a number, or else it may stand for each element.
type step struct {
	name  string
	index int
	each  bool
}

func (s *step) isName(name string) bool { return s.name == name && !s.each }

// ParsePath reads a path. A backslash makes the next character part of a name.
func ParsePath(text string) (Path, error) {
	p := Path{text: text}
	var name []byte
	start := 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '.':
			if i == start {
				return Path{}, fmt.Errorf("the path %q has an empty name", text)
			}
			p.steps = append(p.steps, newStep(string(name), text[start:i] == "#"))
			name, start = nil, i+1
		case text[i] == '\\':
			if i++; i == len(text) {
				return Path{}, errors.New("the path ends in a backslash")
			}
			name = append(name, text[i])
		case strings.IndexByte("*?|,", text[i]) >= 0 || strings.HasPrefix(text[i:], "#("):
			return Path{}, fmt.Errorf(`the path %q has a %c, but an edit takes plain paths with spaces between them, and no wildcards or queries; `+
				`write \\%[2]c if it is part of a name`, text, text[i])
		default:
			name = append(name, text[i])
		}
	}
	return p, nil
}

func newStep(name string, each bool) step {
	index, err := strconv.Atoi(name)
	if err != nil || index < 0 || strconv.Itoa(index) != name {
		index = -1
	}
	return step{name, index, each}
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// HasEach reports whether a step is #, which stands for each element of an array.
func (p Path) HasEach() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.each })
}

func (p Path) hasIndex() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.index >= 0 })
}

// Within reports whether p leads to something inside the value that outer leads to.
func (p Path) Within(outer Path) bool {
	return len(p.steps) > len(outer.steps) && slices.Equal(p.steps[:len(outer.steps)], outer.steps)
}

// find returns the value that p leads to, or "". Of members with the same name it takes the last, as most readers do.
func (p Path) find(value string, scratch *[]byte) string {
	for _, s := range p.steps {
		if !isContainer(value) {
			return ""
		}
		m := membersOf(value)
		for value = ""; m.next(scratch); {
			if m.is(&s) {
				value = m.text[m.Value:m.End]
			}
		}
	}
	return value
}
