package javaregex

import "math"

// node is a piece of a parsed regex.
type node struct {
	kind     kind
	subs     []*node
	set      runeSet   // kindSet
	min, max int       // kindRepeat
	greed    greed     // kindRepeat
	group    int       // kindCapture, kindBackref
	assert   assertion // kindAssert
	flags    flags     // kindAssert, kindBackref
	negated  bool      // kindAhead, kindBehind
}

type kind uint8

const (
	kindSequence kind = iota
	kindChoice
	kindSet // one character
	kindRepeat
	kindCapture
	kindAtomic
	kindAhead
	kindBehind
	kindAssert
	kindBackref
)

type greed uint8

const (
	greedy greed = iota
	lazy
	possessive
)

const unbounded = math.MaxInt32

// flags holds the inline flags, in the order of flagLetters.
type flags uint8

const (
	ignoreCase flags = 1 << iota
	unixLines
	multiline
	dotAll
	unicodeCase
	comments
	unicodeClasses

	flagLetters = "idmsuxU"
)

func (f flags) has(flag flags) bool { return f&flag != 0 }

func setNode(set runeSet) *node { return &node{kind: kindSet, set: set} }

func wrap(k kind, subs ...*node) *node { return &node{kind: k, subs: subs} }

// length returns the fewest and the most characters that n can match.
func (n *node) length() (least, most int64) {
	switch n.kind {
	case kindSet:
		return 1, 1
	case kindAhead, kindBehind, kindAssert:
		return 0, 0
	case kindBackref:
		return 0, unbounded
	case kindRepeat:
		least, most = n.subs[0].length()
		least, most = least*int64(n.min), most*int64(n.max)
	case kindChoice:
		least = unbounded
		for _, sub := range n.subs {
			low, high := sub.length()
			least, most = min(least, low), max(most, high)
		}
	default:
		for _, sub := range n.subs {
			low, high := sub.length()
			least, most = least+low, most+high
		}
	}
	return min(least, unbounded), min(most, unbounded)
}

// literal returns the only character that n matches, if there is one.
func (n *node) literal() (rune, bool) {
	if n.kind != kindSet {
		return 0, false
	}
	return n.set.single()
}
