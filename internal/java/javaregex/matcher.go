package javaregex

import (
	"bytes"
	"iter"
	"slices"
	"sync"
)

// Matcher is the working memory of searches with one pattern, for one goroutine.
// It allocates nothing once it is warm.
type Matcher struct {
	pattern   *Pattern
	text      []byte
	registers []int
	stack     []frame
	// previousEnd is where \G matches.
	previousEnd int
	budget
}

var matchers = sync.Pool{New: func() any { return new(Matcher) }}

// Matcher returns a matcher, to be released after use.
func (p *Pattern) Matcher() *Matcher {
	m, _ := matchers.Get().(*Matcher)
	m.pattern, m.registers = p, slices.Grow(m.registers[:0], p.registers)[:p.registers]
	return m
}

// Release recycles the matcher.
func (m *Matcher) Release() {
	const worthKeeping = 4096
	if cap(m.stack) <= worthKeeping && cap(m.visited) <= worthKeeping {
		m.pattern, m.text = nil, nil
		matchers.Put(m)
	}
}

// Find looks for the first match in text. The only error is ErrTooExpensive.
func (m *Matcher) Find(text []byte) (bool, error) {
	m.reset(text)
	found := m.search(0)
	return found, m.err
}

// Matches matches the whole of text. The only error is ErrTooExpensive.
func (m *Matcher) Matches(text []byte) (bool, error) {
	m.reset(text)
	m.beginSearch()
	found := m.attempt(0, len(text))
	return found, m.err
}

// Group returns what a group captured in the match just found, and whether it
// took part. Group 0 is the whole match.
func (m *Matcher) Group(group int) ([]byte, bool) {
	start, end := m.Offsets(group)
	if end < 0 {
		return nil, false
	}
	return m.text[start:end], true
}

// Offsets returns where Group's text starts and ends. The end is negative if the group took no part.
func (m *Matcher) Offsets(group int) (start, end int) {
	return m.registers[2*group], m.registers[2*group+1]
}

// all yields the start and end of each match in turn. Check m.err afterwards.
func (m *Matcher) all(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		m.reset(text)
		for from := 0; from <= len(text) && m.search(from) && yield(m.registers[0], m.registers[1]); {
			from, m.previousEnd = m.registers[1], m.registers[1]
			if m.registers[0] == from {
				from = after(text, from)
			}
		}
	}
}

func (m *Matcher) reset(text []byte) {
	m.text, m.previousEnd = text, 0
	m.fill(len(text))
}

func (m *Matcher) search(pos int) bool {
	p, text := m.pattern, m.text
	m.beginSearch()
	if p.anchored {
		if pos > 0 {
			return false
		}
		return m.attempt(0, anywhere)
	}
	if p.required != nil && !bytes.Contains(text[pos:], p.required) {
		return false
	}
	for ; pos <= len(text) && m.err == nil; pos = after(text, pos) {
		pos = p.nextStart(text, pos)
		if pos < 0 {
			break
		}
		if m.attempt(pos, anywhere) {
			return true
		}
		pos = p.lastFailure(text, pos)
	}
	return false
}

func (m *Matcher) attempt(start, mustEnd int) bool {
	for i := range m.registers[:2*m.pattern.groups+2] {
		m.registers[i] = -1
	}
	m.stack = m.stack[:0]
	end := m.run(m.pattern.entry, start, mustEnd)
	m.registers[0], m.registers[1] = start, end
	return end >= 0
}
