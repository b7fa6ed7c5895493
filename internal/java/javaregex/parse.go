package javaregex

import (
	"slices"
	"strings"
)

const maxNesting = 200

type parser struct {
	scanner
	groups int
	names  map[string]int
	// open holds the number of each group that encloses the position, 0 if it does not capture.
	open []int
}

func newParser(source string) *parser {
	return &parser{scanner: scanner{runes: markQuoted([]rune(source))}, names: map[string]int{}}
}

func (p *parser) pattern() *node {
	tree := p.choice()
	if p.accept(')') {
		p.failf("a ) closes nothing")
	}
	return tree
}

func (p *parser) choice() *node {
	branches := []*node{p.sequence()}
	for p.accept('|') {
		branches = append(branches, p.sequence())
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return wrap(kindChoice, branches...)
}

func (p *parser) sequence() *node {
	var items []*node
	for r := p.peek(); r != '|' && r != ')' && r != endOfPattern; r = p.peek() {
		if item := p.atom(); item != nil {
			items = append(items, p.repeat(item))
		}
	}
	if len(items) == 1 {
		return items[0]
	}
	return wrap(kindSequence, items...)
}

// atom returns nil for a group that only sets flags.
func (p *parser) atom() *node {
	if p.peek() == '{' {
		return wrap(kindSequence) // Java lets a count repeat nothing.
	}
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return setNode(p.class(0))
	case '\\':
		return p.escape()
	case '^':
		return p.assertion(atLineStart)
	case '$':
		return p.assertion(atLineEnd)
	case '.':
		return setNode(dot(p.flags))
	case '*', '+', '?':
		p.failf("%c has nothing to repeat", r)
		return nil
	default:
		return setNode(p.cased(r&^quoted, r&^quoted))
	}
}

func (p *parser) assertion(a assertion) *node {
	if !p.flags.has(multiline) {
		switch a {
		case atLineStart:
			a = atTextStart
		case atLineEnd:
			a = atLastLineEnd
		}
	}
	return &node{kind: kindAssert, assert: a, flags: p.flags}
}

func (p *parser) repeat(item *node) *node {
	n := &node{kind: kindRepeat, subs: []*node{item}, max: unbounded}
	switch {
	case p.accept('*'):
	case p.accept('+'):
		n.min = 1
	case p.accept('?'):
		n.max = 1
	case p.accept('{'):
		n.min, n.max = p.counts()
	default:
		return item
	}
	if p.accept('?') {
		n.greed = lazy
	} else if p.accept('+') {
		n.greed = possessive
	}
	return n
}

func (p *parser) counts() (least, most int) {
	if !isASCIIDigit(p.lookRaw(0)) {
		p.failf(`{ must start a count such as {2,5}; a plain one is \{`)
	}
	low, _ := p.number(10, unbounded)
	high := low
	if p.accept(',') {
		var digits int
		high, digits = p.number(10, unbounded)
		if digits == 0 {
			high = unbounded
		}
	}
	if !p.accept('}') {
		p.failf("a count is not closed")
	}
	if high < low || high > unbounded {
		p.failf("a count is out of range")
	}
	return int(low), int(high)
}

func (p *parser) group() *node {
	outer := p.flags
	n := p.groupHead()
	if n == nil {
		return nil
	}
	p.open = append(p.open, n.group)
	if len(p.open) > maxNesting {
		p.failf("groups are nested more than %d deep", maxNesting)
	}
	body := p.choice()
	if !p.accept(')') {
		p.failf("a ( is not closed")
	}
	p.open, p.flags = p.open[:len(p.open)-1], outer
	if n.kind == kindSequence {
		return body
	}
	n.subs = []*node{body}
	return n
}

// groupHead reads what says which kind of group this is.
func (p *parser) groupHead() *node {
	if !p.accept('?') {
		return p.capture()
	}
	look := kindAhead
	if p.accept('<') {
		look = kindBehind
	}
	switch r := p.peek(); {
	case r == '=' || r == '!':
		return &node{kind: look, negated: p.next() == '!'}
	case look == kindBehind:
		name := p.groupName()
		if p.names[name] != 0 {
			p.failf("two groups are named %s", name)
		}
		p.names[name] = p.groups + 1
		return p.capture()
	case p.accept('>'):
		return wrap(kindAtomic)
	default:
		return p.inlineFlags()
	}
}

func (p *parser) capture() *node {
	p.groups++
	return &node{kind: kindCapture, group: p.groups}
}

func (p *parser) groupName() string {
	var name []rune
	for isASCIILetter(p.peek()) || isASCIIDigit(p.peek()) && name != nil {
		name = append(name, p.next())
	}
	if p.next() != '>' || name == nil {
		p.failf("a group's name is a letter, then letters and digits, between < and >")
	}
	return string(name)
}

func (p *parser) inlineFlags() *node {
	for off := false; ; {
		r := p.next()
		switch i := strings.IndexRune(flagLetters, r); {
		case r == ')':
			return nil
		case r == ':':
			return wrap(kindSequence)
		case r == '-' && !off:
			off = true
		case r == 'c':
			p.failf("canonical equivalence is not supported")
		case i < 0:
			p.failf("unknown kind of group or flag")
			return nil
		default:
			flag := flags(1) << i
			if flag == unicodeClasses {
				flag |= unicodeCase
			}
			p.flags |= flag
			if off {
				p.flags &^= flag
			}
		}
	}
}

func (p *parser) backref(group int) *node {
	if slices.Contains(p.open, group) {
		p.failf("a reference from inside its own group is not supported")
	}
	return &node{kind: kindBackref, group: group, flags: p.flags}
}
