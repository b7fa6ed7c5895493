package javaregex

import (
	"errors"
	"slices"
)

// maxInstructions bounds a program, in which a counted group is written out as many times as it may repeat.
const maxInstructions = 50_000

// program is a regex as a graph of instructions.
type program struct {
	entry *instruction
	// registers counts the start and end of each group, and then the start of each loop that may match nothing.
	registers int
	// rows counts the instructions whose failures can be remembered.
	rows int
}

type opcode uint8

const (
	opMatch     opcode = iota
	opLiteral          // the bytes of text
	opChar             // one character of class
	opSpan             // min to max characters of class
	opFork             // next, and failing that other
	opSave             // put the position in register
	opLoopCheck        // other if the position is still that in register, else next
	opAssert           // nothing, where assert holds
	opBackref          // what the group that starts in register captured
	opAtomic           // the first match of other
	opAhead            // nothing, where other matches
	opBehind           // nothing, where a match of other, min to max characters long, ends
)

type instruction struct {
	op      opcode
	greed   greed
	assert  assertion
	flags   flags
	negated bool
	// simple says that a span takes the whole run of its class, and needs one character at the most.
	simple bool

	next, other *instruction
	// first holds all that the text may have next if the rest of the program is to match.
	first    byteSet
	text     string
	class    *class
	min, max int
	register int
	// row is the instruction's place in the record of failures, and loop the
	// register of the innermost loop around it that may match nothing. 0 is none.
	row, loop int
}

type compiler struct {
	program
	groups  int
	all     []*instruction
	classes map[*node]*class
	loop    int
	// enclosed says that the instructions are in a lookaround or atomic group.
	// Those are left on success, so a state that was visited has not surely failed.
	enclosed   bool
	hasBackref bool
}

func compile(tree *node, groups int) (program, error) {
	c := compiler{program: program{registers: 2 * (groups + 1)}, groups: groups, classes: map[*node]*class{}}
	c.entry = c.node(tree, c.emit(instruction{op: opMatch}))
	if c.full() {
		return program{}, errors.New("it is too large once its repeated groups are written out; use * or + for a large count")
	}
	if c.hasBackref {
		c.rows = 0 // Whether a state fails depends on what was captured.
	}
	findFirstBytes(c.all)
	return c.program, nil
}

func (c *compiler) full() bool { return len(c.all) > maxInstructions }

func (c *compiler) emit(in instruction) *instruction {
	if (in.op == opFork || in.op == opSpan) && !c.enclosed {
		c.rows++
		in.row, in.loop = c.rows, c.loop
	}
	c.all = append(c.all, &in)
	return &in
}

// node compiles n to go on with next, and returns its entry. So programs are built from their end.
func (c *compiler) node(n *node, next *instruction) *instruction {
	if c.full() {
		return next
	}
	switch n.kind {
	case kindSequence:
		return c.sequence(n.subs, next)
	case kindChoice:
		entry := c.node(n.subs[len(n.subs)-1], next)
		for _, branch := range slices.Backward(n.subs[:len(n.subs)-1]) {
			entry = c.emit(instruction{op: opFork, next: c.node(branch, next), other: entry})
		}
		return entry
	case kindSet:
		if r, ok := n.literal(); ok {
			return c.emit(instruction{op: opLiteral, text: string(r), next: next})
		}
		return c.emit(instruction{op: opChar, class: c.class(n), next: next})
	case kindRepeat:
		if unrolled := unroll(n); unrolled != nil {
			return c.node(unrolled, next)
		}
		return c.repeat(n, next)
	case kindCapture:
		end := c.emit(instruction{op: opSave, register: 2*n.group + 1, next: next})
		return c.emit(instruction{op: opSave, register: 2 * n.group, next: c.node(n.subs[0], end)})
	case kindAtomic:
		return c.emit(instruction{op: opAtomic, other: c.enclose(n.subs[0]), next: next})
	case kindAhead:
		return c.emit(instruction{op: opAhead, negated: n.negated, other: c.enclose(n.subs[0]), next: next})
	case kindBehind:
		least, most := n.subs[0].length()
		return c.emit(instruction{op: opBehind, negated: n.negated, min: int(least), max: int(most), other: c.enclose(n.subs[0]), next: next})
	case kindAssert:
		return c.emit(instruction{op: opAssert, assert: n.assert, flags: n.flags, next: next})
	default:
		if n.group > c.groups {
			return c.node(setNode(nil), next) // Java accepts it, and it never matches.
		}
		c.hasBackref = true
		return c.emit(instruction{op: opBackref, register: 2 * n.group, flags: n.flags, next: next})
	}
}

func (c *compiler) class(n *node) *class {
	if c.classes[n] == nil {
		c.classes[n] = newClass(n.set)
	}
	return c.classes[n]
}

func (c *compiler) sequence(items []*node, next *instruction) *instruction {
	for len(items) > 0 {
		text, count := trailingLiteral(items)
		if count > 0 {
			next = c.emit(instruction{op: opLiteral, text: text, next: next})
		} else {
			next = c.node(items[len(items)-1], next)
		}
		items = items[:len(items)-max(count, 1)]
	}
	return next
}

// trailingLiteral returns the plain text that items end with, and how many of them it covers.
func trailingLiteral(items []*node) (string, int) {
	var runes []rune
	for _, item := range slices.Backward(items) {
		r, ok := item.literal()
		if !ok {
			break
		}
		runes = append(runes, r)
	}
	slices.Reverse(runes)
	return string(runes), len(runes)
}

func (c *compiler) enclose(n *node) *instruction {
	outer := c.enclosed
	c.enclosed = true
	entry := c.node(n, c.emit(instruction{op: opMatch}))
	c.enclosed = outer
	return entry
}

func (c *compiler) repeat(n *node, exit *instruction) *instruction {
	body := n.subs[0]
	switch {
	case body.kind == kindSet:
		return c.emit(instruction{op: opSpan, class: c.class(body), min: n.min, max: n.max, greed: n.greed, next: exit})
	case n.greed == possessive:
		return c.node(wrap(kindAtomic, &node{kind: kindRepeat, subs: []*node{wrap(kindAtomic, body)}, min: n.min, max: n.max}), exit)
	}
	optional := func(fork, round *instruction) *instruction {
		fork.next, fork.other = round, exit
		if n.greed == lazy {
			fork.next, fork.other = exit, round
		}
		return fork
	}
	entry, required := exit, n.min
	if n.max == unbounded {
		entry = c.emit(instruction{op: opFork})
		round := c.round(body, entry, exit)
		optional(entry, round)
		if required > 0 {
			entry, required = round, required-1
		}
	}
	for i := n.min; n.max != unbounded && i < n.max && !c.full(); i++ {
		entry = optional(c.emit(instruction{op: opFork}), c.round(body, entry, exit))
	}
	for ; required > 0 && !c.full(); required-- {
		entry = c.round(body, entry, exit)
	}
	return entry
}

// round compiles one repetition of body. As in Java, one that matches nothing is the last.
func (c *compiler) round(body *node, next, exit *instruction) *instruction {
	if least, _ := body.length(); least > 0 {
		return c.node(body, next)
	}
	outer, register := c.loop, c.registers
	c.loop, c.registers = register, register+1
	entry := c.node(body, c.emit(instruction{op: opLoopCheck, register: register, next: next, other: exit}))
	c.loop = outer
	return c.emit(instruction{op: opSave, register: register, next: entry})
}
