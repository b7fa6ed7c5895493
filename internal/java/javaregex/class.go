package javaregex

import (
	"strings"
	"unicode"
)

// class reads what follows a [. Union binds tighter than &&, and ^ negates the whole.
func (p *parser) class(depth int) runeSet {
	if depth > maxNesting {
		p.failf("classes are nested more than %d deep", maxNesting)
	}
	negated := p.lookRaw(0) == '^'
	if negated {
		p.next()
	}
	all := runeSet{}.inverse()
	var operand []runeSet
	for first := true; p.err == nil; first = false {
		closes := !first && p.peek() == ']'
		if closes {
			p.next()
		}
		switch {
		case closes, p.peek() == '&' && p.lookRaw(1) == '&':
			if operand == nil {
				p.failf("&& needs characters on both sides")
				return nil
			}
			all, operand = all.intersect(union(operand...)), nil
			if closes && negated {
				return all.inverse()
			} else if closes {
				return all
			}
			p.at += len("&&")
		case p.accept('['):
			operand = append(operand, p.class(depth+1))
		default:
			operand = append(operand, p.classItem())
		}
	}
	return nil
}

// classItem reads a character, a range, or an escape for a set.
func (p *parser) classItem() runeSet {
	low := p.next()
	switch low {
	case endOfPattern:
		p.failf("a [ is not closed")
		return nil
	case '\\':
		low = p.nextRaw()
		if set, ok := p.classEscape(low); ok {
			return set
		}
		low = p.characterEscape(low)
	}
	low &^= quoted
	if p.peek() != '-' || p.lookRaw(1) == '[' || p.lookRaw(1) == ']' {
		return p.cased(low, low)
	}
	p.at++
	high := p.next()
	if high == '\\' {
		high = p.characterEscape(p.nextRaw())
	}
	high &^= quoted
	if high < low {
		p.failf("a range runs backwards")
	}
	return p.cased(low, high)
}

// cased returns the characters from low to high, and their other cases if the flags ask for them.
func (p *parser) cased(low, high rune) runeSet {
	if p.err != nil {
		return nil
	}
	set := runeSet{{low, high}}
	if !p.flags.has(ignoreCase) {
		return set
	}
	const everyI = "iIİı" // Java takes them for one letter, and Unicode's folding does not.
	if p.flags.has(unicodeCase) && strings.ContainsFunc(everyI, set.has) {
		set = append(set, spans("iiIIİı")...)
	}
	lastCased := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	for r := low; r <= min(high, lastCased); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if sameLetter(r, other, p.flags) {
				set = append(set, runeRange{other, other})
			}
		}
	}
	return union(set)
}

// sameLetter compares two characters as (?i) does: it knows only ASCII, unless (?u) is on too.
func sameLetter(a, b rune, f flags) bool {
	if f.has(unicodeCase) {
		return unicode.ToLower(unicode.ToUpper(a)) == unicode.ToLower(unicode.ToUpper(b))
	}
	return a == b || isASCIILetter(a) && a^b == 0x20
}
