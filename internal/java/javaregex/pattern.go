// Package javaregex runs the regular expressions of java.util.regex, as of
// JDK 17, on UTF-8 bytes.
//
// It backtracks as Java does, since that order decides what groups capture, but
// it cannot run away. A search that gets expensive starts to remember the states
// that failed, which makes it linear in the text. That does not work for back
// references, or inside lookarounds and atomic groups, so there is also a fixed
// budget of steps, past which a search ends with ErrTooExpensive.
package javaregex

import (
	"errors"
	"fmt"
	"unsafe"
)

// ErrTooExpensive is the error of a search that was given up.
var ErrTooExpensive = errors.New("the regex needs too much backtracking on this text")

// Pattern is a compiled regex, safe for concurrent use. It may be an option.
type Pattern struct {
	source string
	groups int
	names  map[string]int
	program
	shortcuts
	// alwaysRecords makes searches record states from their first step, for tests.
	alwaysRecords bool
}

// Compile parses a regex. It refuses what Java refuses, and what it could not match as Java does.
func Compile(source string) (*Pattern, error) {
	p := newParser(source)
	tree := p.pattern()
	if p.err != nil {
		return nil, fmt.Errorf("bad regex: %w", p.err)
	}
	compiled, err := compile(tree, p.groups)
	if err != nil {
		return nil, fmt.Errorf("bad regex: %w", err)
	}
	return &Pattern{source: source, groups: p.groups, names: p.names, program: compiled, shortcuts: findShortcuts(tree, &compiled)}, nil
}

// UnmarshalText compiles a regex.
func (p *Pattern) UnmarshalText(source []byte) error {
	compiled, err := Compile(string(source))
	if err == nil {
		*p = *compiled
	}
	return err
}

// String returns the regex as it was written.
func (p *Pattern) String() string { return p.source }

// Groups returns the number of capturing groups.
func (p *Pattern) Groups() int { return p.groups }

// GroupNames returns the name of each group by its number, or "" if it has none.
func (p *Pattern) GroupNames() []string {
	names := make([]string, p.groups+1)
	for name, group := range p.names {
		names[group] = name
	}
	return names
}

// Matches reports whether the regex matches the whole of text. It takes a search
// that was given up for one that failed; a Matcher tells them apart.
func (p *Pattern) Matches(text []byte) bool {
	m := p.Matcher()
	defer m.Release()
	found, _ := m.Matches(text)
	return found
}

// MatchesString is Matches for a string.
func (p *Pattern) MatchesString(text string) bool { return p.Matches(readOnly(text)) }

func readOnly(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Split cuts text around the matches, and drops empty pieces at the end, as String.split does.
func (p *Pattern) Split(text string) ([]string, error) {
	m := p.Matcher()
	defer m.Release()
	var pieces []string
	done := 0
	for start, end := range m.all(readOnly(text)) {
		if end > 0 {
			pieces, done = append(pieces, text[done:start]), end
		}
	}
	pieces = append(pieces, text[done:])
	for done > 0 && len(pieces) > 0 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces, m.err
}
