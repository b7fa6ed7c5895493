package redaction

import (
	"bytes"
	"slices"
)

// issuer is a range of the first four digits, with a bit for each length that its numbers have.
type issuer struct{ first, last, lengths int }

const sixteenToNineteen = 0b1111 << 16

var issuers = []issuer{
	{2200, 2204, sixteenToNineteen},     // Mir
	{2221, 2720, 1 << 16},               // Mastercard
	{3000, 3059, 1<<14 | 1<<16},         // Diners Club
	{3095, 3095, 1<<14 | 1<<16},         // Diners Club
	{3400, 3499, 1 << 15},               // American Express
	{3528, 3589, sixteenToNineteen},     // JCB
	{3600, 3699, 1<<14 | 1<<16},         // Diners Club
	{3700, 3799, 1 << 15},               // American Express
	{3800, 3999, 1<<14 | 1<<16},         // Diners Club
	{4000, 4999, 1<<13 | 1<<16 | 1<<19}, // Visa
	{5000, 5099, sixteenToNineteen},     // Maestro, RuPay, Verve
	{5100, 5599, 1 << 16},               // Mastercard
	{5600, 5899, sixteenToNineteen},     // Maestro
	{6000, 6799, sixteenToNineteen},     // Discover, UnionPay, RuPay, Maestro
	{8100, 8299, 1 << 16},               // UnionPay, RuPay
	{9792, 9792, 1 << 16},               // Troy
}

// layouts is the ways in which a number's digits are grouped, the most likely first.
var layouts = [][]int{{4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}, {4, 4, 4, 4, 3}, {4, 4, 4, 3}, {4, 4, 4, 2}, {4, 4, 4, 1}, {4, 4, 5}, {4, 3, 3, 3}, {8, 8}, {6, 13}}

// wideSeparators is the no-break spaces and the dashes that a word processor puts in.
var wideSeparators = []string{"\u00a0", "\u2009", "\u202f", "\u2011", "\u2013"}

const minCardDigits, maxCardDigits = 13, 19

func (r *Redactor) findCards(text []byte) {
	// A card starts with four digits, so it is enough to look at every fourth byte.
	for i := 3; i < len(text); i += 4 {
		if !isDigit(text[i]) {
			continue
		}
		start := runStart(text, i, isDigit)
		i = runEnd(text, i, isDigit)
		end := r.cardAt(text, start, i)
		if end == 0 {
			continue
		}
		r.add(start, end, cardRule, r.value)
		// Among other numbers a match may be chance, and the card start at one of its groups. Not so if another follows at once.
		if next := end + separatorSize(text[end:]); r.cardAt(text, next, runEnd(text, next, isDigit)) > 0 {
			i = end
		}
	}
}

// cardAt returns the end of the card whose first run of digits is text[start:end], or 0. It leaves the digits in r.value.
func (r *Redactor) cardAt(text []byte, start, end int) int {
	if end-start < 4 || end-start > maxCardDigits {
		return 0
	}
	prefix := number(text[start : start+4])
	i := slices.IndexFunc(issuers, func(i issuer) bool { return prefix <= i.last })
	if i < 0 || prefix < issuers[i].first {
		return 0
	}
	valid := func() bool { return issuers[i].lengths>>len(r.value)&1 == 1 && passesLuhn(r.value) }
	if end-start >= minCardDigits {
		isFraction := at(text, start-1) == '.' && isDigit(at(text, start-2))
		if r.value = append(r.value[:0], text[start:end]...); valid() && !isFraction && !inHexID(text, start, end) {
			return end
		}
		return 0
	}
	for _, layout := range layouts {
		if layout[0] != end-start {
			continue
		}
		if end := r.readGroups(text, start, layout); end > 0 && valid() && !inUUID(text, start) {
			return end
		}
	}
	return 0
}

// readGroups returns the end of whole runs of digits in that layout, or 0. It leaves the digits in r.value.
func (r *Redactor) readGroups(text []byte, start int, layout []int) (end int) {
	r.value = r.value[:0]
	for _, size := range layout {
		if end = runEnd(text, start, isDigit); end-start != size {
			return 0
		}
		r.value, start = append(r.value, text[start:end]...), end+separatorSize(text[end:])
	}
	return end
}

func separatorSize(text []byte) int {
	switch c := at(text, 0); {
	case c == ' ' || c == '-' || c == '.' || c == '+': // A form writes a space as +.
		return 1
	case c >= 0xc2:
		for _, s := range wideSeparators {
			if bytes.HasPrefix(text, []byte(s)) {
				return len(s)
			}
		}
	}
	return 0
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		n := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			n = 2*n%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}

// inHexID reports whether digits are part of something like a trace id or a checksum.
func inHexID(text []byte, start, end int) bool {
	const idDigits = 32
	before, after := text[max(start-idDigits, 0):start], text[end:min(end+idDigits, len(text))]
	return len(before)-runStart(before, len(before), isHex)+end-start+runEnd(after, 0, isHex) >= idDigits
}

// inUUID reports whether a group of digits is where one of the first three groups of a UUID ends.
func inUUID(text []byte, group int) bool {
	const shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	return slices.ContainsFunc([]int{group - 4, group - 9, group - 14}, func(start int) bool {
		for i := range len(shape) {
			if c := at(text, start+i); shape[i] == 'x' && !isHex(c) || shape[i] == '-' && c != '-' {
				return false
			}
		}
		return true
	})
}
