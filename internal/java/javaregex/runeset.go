package javaregex

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// runeSet is a set of characters, as ranges in order that do not touch.
type runeSet []runeRange

type runeRange struct{ low, high rune }

// spans makes a set from the first and last character of each range.
func spans(pairs string) runeSet {
	var set runeSet
	for pair := range slices.Chunk([]rune(pairs), 2) {
		set = append(set, runeRange{pair[0], pair[1]})
	}
	return union(set)
}

func fromTables(tables ...*unicode.RangeTable) runeSet {
	var set runeSet
	add := func(low, high, stride rune) {
		if stride == 1 {
			set = append(set, runeRange{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			set = append(set, runeRange{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(set)
}

// union also takes ranges that overlap or are out of order.
func union(sets ...runeSet) runeSet {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b runeRange) int { return cmp.Compare(a.low, b.low) })
	merged := all[:0]
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s runeSet) inverse() runeSet {
	var gaps runeSet
	next := rune(0)
	for _, r := range s {
		if r.low > next {
			gaps = append(gaps, runeRange{next, r.low - 1})
		}
		next = r.high + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, runeRange{next, unicode.MaxRune})
	}
	return gaps
}

func (s runeSet) without(other runeSet) runeSet   { return union(s.inverse(), other).inverse() }
func (s runeSet) intersect(other runeSet) runeSet { return s.without(other.inverse()) }

func (s runeSet) has(r rune) bool {
	for len(s) > 0 {
		switch middle := len(s) / 2; {
		case r < s[middle].low:
			s = s[:middle]
		case r > s[middle].high:
			s = s[middle+1:]
		default:
			return true
		}
	}
	return false
}

func (s runeSet) isASCII() bool { return len(s) == 0 || s[len(s)-1].high <= unicode.MaxASCII }

// single returns the set's only character, if its bytes alone stand for it. U+FFFD also stands for bytes that are not UTF-8.
func (s runeSet) single() (rune, bool) {
	if len(s) != 1 || s[0].low != s[0].high {
		return 0, false
	}
	return s[0].low, utf8.ValidRune(s[0].low) && s[0].low != utf8.RuneError
}

// firstBytes returns the bytes that the set's characters may start with.
func (s runeSet) firstBytes() byteSet {
	var first byteSet
	lead := func(r rune) int {
		if !utf8.ValidRune(r) {
			return 0xED // Where surrogates would be.
		}
		return int(string(r)[0])
	}
	for _, r := range s {
		for b := lead(r.low); b <= lead(r.high); b++ {
			if b < utf8.RuneSelf || b >= 0xC2 {
				first.add(b)
			}
		}
	}
	if s.has(utf8.RuneError) {
		for b := utf8.RuneSelf; b < endOfText; b++ {
			first.add(b)
		}
	}
	return first
}

// endOfText takes the place of a byte in a byteSet.
const endOfText = 256

// byteSet is a set of bytes, and perhaps endOfText.
type byteSet [5]uint64

var anyByte = byteSet{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1}

func oneByte(b byte) (s byteSet) {
	s.add(int(b))
	return s
}

func (s *byteSet) add(b int)      { s[b>>6] |= 1 << (b & 63) }
func (s *byteSet) has(b int) bool { return s[b>>6]&(1<<(b&63)) != 0 }

// admits reports whether the set has what comes at pos.
func (s *byteSet) admits(text []byte, pos int) bool {
	if uint(pos) < uint(len(text)) {
		return s.has(int(text[pos]))
	}
	return s.has(endOfText)
}

func (s *byteSet) or(other byteSet) byteSet {
	for i := range other {
		other[i] |= s[i]
	}
	return other
}

func (s *byteSet) and(other byteSet) byteSet {
	for i := range other {
		other[i] &= s[i]
	}
	return other
}
