package javaregex

import "unicode"

// unroll rewrites a greedy loop over a group of one character, such as (\w)+ or
// ((?!POST).)*, into spans, which cost no instruction for each character. It
// returns nil for any other loop.
func unroll(loop *node) *node {
	if loop.greed != greedy || loop.min > 1 || loop.max != unbounded {
		return nil
	}
	group := loop.subs[0]
	var run *node
	switch {
	case group.kind != kindCapture:
		run = guardedRun(group)
	case group.subs[0].kind == kindSet:
		run = star(group.subs[0])
	default:
		run = guardedRun(group.subs[0])
	}
	if run == nil {
		return nil
	}
	// Only the last round's capture counts.
	return &node{kind: kindRepeat, subs: []*node{wrap(kindSequence, run, group)}, min: loop.min, max: 1}
}

func star(n *node) *node { return &node{kind: kindRepeat, subs: []*node{n}, max: unbounded} }

// guardedRun returns the repetition of (?!X)C, in a form that asks X only at the
// characters that X may start with. It returns nil if n is anything else.
func guardedRun(n *node) *node {
	if n.kind != kindSequence || len(n.subs) != 2 || n.subs[0].kind != kindAhead || !n.subs[0].negated || n.subs[1].kind != kindSet {
		return nil
	}
	guard, set := n.subs[0], n.subs[1].set
	shape, _ := shapeOf(guard.subs[0])
	if len(shape) == 0 {
		return nil
	}
	var doubtful runeSet
	for b := range rune(endOfText) {
		switch {
		case !shape[0].has(int(b)):
		case b <= unicode.MaxASCII:
			doubtful = append(doubtful, runeRange{b, b})
		default:
			doubtful = append(doubtful, runeRange{unicode.MaxASCII + 1, unicode.MaxRune})
		}
	}
	safe := star(setNode(set.without(doubtful)))
	return wrap(kindSequence, safe, star(wrap(kindSequence, guard, setNode(set.intersect(union(doubtful))), safe)))
}
