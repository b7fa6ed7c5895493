package javaregex

import (
	"strings"
	"unicode"
	"unicode/utf16"
)

// escape reads what follows a backslash outside a class.
func (p *parser) escape() *node {
	r := p.nextRaw()
	if a, ok := assertionOf(r); ok {
		if r == 'b' && p.lookRaw(0) == '{' && p.lookRaw(1) == 'g' {
			p.failf(`\b{g} is not supported`)
		}
		return p.assertion(a)
	}
	switch {
	case '1' <= r && r <= '9':
		group := int(r - '0')
		for isASCIIDigit(p.peek()) && group*10+int(p.peek()-'0') <= p.groups {
			group = group*10 + int(p.next()-'0')
		}
		return p.backref(group)
	case r == 'k' && p.peek() == '<':
		p.next()
		name := p.groupName()
		if p.names[name] == 0 {
			p.failf("no group before this is named %s", name)
		}
		return p.backref(p.names[name])
	case r == 'R':
		lineBreak := wrap(kindChoice, wrap(kindSequence, setNode(spans("\r\r")), setNode(spans("\n\n"))), setNode(spans(verticalSpace)))
		if strings.ContainsRune("*+?{", p.peek()) {
			return wrap(kindAtomic, lineBreak) // Repeated, it never gives back half of a CRLF.
		}
		return lineBreak
	}
	if set, ok := p.classEscape(r); ok {
		return setNode(set)
	}
	r = p.characterEscape(r)
	return setNode(p.cased(r, r))
}

func assertionOf(r rune) (assertion, bool) {
	i := strings.IndexRune("AzZbBG", r)
	return [...]assertion{atTextStart, atTextEnd, atLastLineEnd, atWordEdge, offWordEdge, atPreviousEnd}[max(i, 0)], i >= 0
}

// classEscape reads an escape that stands for a set, such as \d or \P{Lu}.
func (p *parser) classEscape(r rune) (runeSet, bool) {
	if !isASCIILetter(r) {
		return nil, false
	}
	var set runeSet
	switch unicode.ToLower(r) {
	case 'd':
		set = posixClass("Digit", p.flags)
	case 's':
		set = posixClass("Space", p.flags)
	case 'w':
		set = posixClass("Word", p.flags)
	case 'h':
		set = spans(horizontalSpace)
	case 'v':
		set = spans(verticalSpace)
	case 'p':
		set = p.property()
	default:
		return nil, false
	}
	if unicode.IsUpper(r) {
		set = set.inverse()
	}
	return set, true
}

func (p *parser) property() runeSet {
	name := string(p.next())
	if name == "{" {
		name = ""
		for r := p.nextRaw(); r != '}'; r = p.nextRaw() {
			if r == endOfPattern {
				p.failf(`a \p{ is not closed`)
				break
			}
			name += string(r)
		}
	}
	set := propertyClass(name, p.flags)
	if set == nil {
		p.failf("the character property %s is unknown or not supported", name)
	}
	return set
}

// characterEscape reads an escape that stands for one character.
func (p *parser) characterEscape(r rune) rune {
	if i := strings.IndexRune("tnrfae", r); i >= 0 {
		return rune("\t\n\r\f\a\x1b"[i])
	}
	switch {
	case r == '0':
		limit := 3
		if p.peek() > '3' {
			limit = 2
		}
		return p.code(8, 1, limit)
	case r == 'x' && p.peek() == '{':
		p.next()
		r = p.code(16, 1, unbounded)
		if !p.accept('}') {
			p.failf(`a \x{ is not closed`)
		}
	case r == 'x':
		return p.code(16, 2, 2)
	case r == 'u':
		return p.utf16Escape()
	case r == 'c' && p.peek() != endOfPattern:
		return p.next()&^quoted ^ 64
	case r == 'X' || r == 'N':
		p.failf(`\%c is not supported`, r)
	case r == endOfPattern:
		p.failf("a backslash ends the regex")
	case isASCIILetter(r) || isASCIIDigit(r):
		p.failf(`\%c means nothing here`, r)
	}
	return r
}

func (p *parser) code(base, fewestDigits, mostDigits int) rune {
	n, digits := p.number(base, mostDigits)
	if digits < fewestDigits || n > unicode.MaxRune {
		p.failf("malformed character code")
		return 0
	}
	return rune(n)
}

// utf16Escape reads the digits of \uXXXX, and a second such escape if the two are a surrogate pair.
func (p *parser) utf16Escape() rune {
	r := p.code(16, 4, 4)
	if at := p.at; utf16.IsSurrogate(r) && p.lookRaw(0) == '\\' && p.lookRaw(1) == 'u' {
		p.at += 2
		if pair := utf16.DecodeRune(r, p.code(16, 4, 4)); pair != unicode.ReplacementChar || p.err != nil {
			return pair
		}
		p.at = at
	}
	return r
}
