package javaregex

// findFirstBytes fills in each instruction's first, and with that spares spans
// the backtracking that cannot help: in \d+, no digit given back is a comma.
func findFirstBytes(all []*instruction) {
	for changed := true; changed; {
		changed = false
		for _, in := range all {
			if first := in.firstBytes(); first != in.first {
				in.first, changed = first, true
			}
		}
	}
	for _, in := range all {
		if in.op == opSpan && (in.min == in.max || in.next.first.and(in.class.first) == byteSet{}) {
			in.greed = possessive
		}
	}
}

func (in *instruction) firstBytes() byteSet {
	switch in.op {
	case opMatch, opBackref:
		return anyByte
	case opLiteral:
		var first byteSet
		first.add(int(in.text[0]))
		return first
	case opChar, opSpan:
		if in.op == opSpan && in.min == 0 {
			return in.class.first.or(in.next.first)
		}
		return in.class.first
	case opFork, opLoopCheck:
		return in.next.first.or(in.other.first)
	case opAtomic:
		return in.other.first
	case opAhead:
		if !in.negated {
			return in.next.first.and(in.other.first)
		}
	case opAssert:
		if in.assert == atTextEnd || in.assert == atLineEnd || in.assert == atLastLineEnd {
			ends := spans(lineEnds).firstBytes()
			ends.add(endOfText)
			return in.next.first.and(ends)
		}
	}
	return in.next.first
}

// shortcuts is what lets a search skip positions where no match can start.
type shortcuts struct {
	anchored bool
	// prefix starts every match, and required is somewhere in every match. Either may be empty.
	prefix, required []byte
	starts           [256]bool
	// leading is the class of a span without limit that starts the regex. If the
	// regex fails at the start of a run of that class, it fails all along it.
	leading *class
}

func findShortcuts(tree *node, p *program) shortcuts {
	var s shortcuts
	for b := range s.starts {
		s.starts[b] = p.entry.first.has(b)
	}
	in, looped := p.entry, false
	for ; in.op == opSave; in = in.next {
		looped = looped || in.next.loop != 0
	}
	switch {
	case in.op == opAssert:
		s.anchored = in.assert == atTextStart
	case in.op == opLiteral:
		s.prefix = []byte(in.text)
	case in.op == opSpan && in.max == unbounded && p.rows > 0 && !looped:
		s.leading = in.class
	}
	// An anchored regex mostly fails sooner than a look through the whole text would.
	if required := requiredText(tree); len(required) > max(len(s.prefix), 1) && !s.anchored {
		s.required = []byte(required)
	}
	return s
}

// requiredText returns the longest plain text that every match of n holds.
func requiredText(n *node) string {
	if n.kind != kindSequence && n.kind != kindCapture && n.kind != kindAtomic && (n.kind != kindRepeat || n.min == 0) {
		return ""
	}
	longest := ""
	for items := n.subs; len(items) > 0; {
		text, count := trailingLiteral(items)
		if count == 0 {
			text = requiredText(items[len(items)-1])
		}
		if len(text) > len(longest) {
			longest = text
		}
		items = items[:len(items)-max(count, 1)]
	}
	return longest
}
