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
		in.simple = in.op == opSpan && in.greed == possessive && in.min <= 1 && in.max == unbounded
	}
}

func (in *instruction) firstBytes() byteSet {
	switch in.op {
	case opMatch, opBackref:
		return anyByte
	case opLiteral:
		return oneByte(in.text[0])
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
