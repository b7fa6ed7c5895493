package jsonedit

import (
	"fmt"
	"slices"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// Editor is the working memory of edits, for one goroutine. Its zero value is ready for use.
type Editor struct {
	// The passes write into the buffers in turn.
	buffers [2][]byte
	name    []byte
	// values has the JSON for each of the pass's puts, or "" for one that is not to be made.
	values []string
	// refused is a put that found no place, or -1.
	refused int
	// hits is a stack, with a run for each container that is being rewritten.
	hits []hit
	// last has, by a node's id, its last hit in the present container, or -1.
	last []int
	// outline has the members of the next container that is rewritten, if they are known.
	outline []jsontext.Span
}

// A hit is a member that a node matches.
type hit struct {
	jsontext.Span
	node *node
}

// Apply edits text, which must be valid JSON. values has the JSON for each path of Edits.Set. The result holds until the next call.
// outline is what [jsontext.Fields.Outline] returned for text, which saves a walk over it, or nil.
//
// A rename or a set fails if its way leads through a string, a number or a boolean, or to an element that an array
// lacks. That edit then changes nothing, but the others are made, so that a failure cannot undo the removal of a secret.
func (e *Editor) Apply(plan *Plan, text string, outline []jsontext.Span, values []string) (result []byte, failure error) {
	e.last = slices.Grow(e.last[:0], plan.nodes)[:plan.nodes]
	for i, pass := range plan.passes {
		start, end := skipSeparators(text, 0), len(trimSeparators(text))
		e.values = e.values[:0]
		for _, from := range pass.from {
			e.values = append(e.values, from.find(text[start:end], &e.name))
		}
		if pass.from == nil {
			e.values = append(e.values, values[:len(pass.to)]...)
		}
		if i > 0 || start > 0 { // The places have moved.
			outline = nil
		}
		for {
			e.refused, e.outline = -1, outline
			result = e.rewrite(append(e.buffers[i%2][:0], text[:start]...), text[start:end], &pass.root)
			result = append(result, text[end:]...)
			if e.buffers[i%2] = result; e.refused < 0 {
				break
			}
			failure = fmt.Errorf("nothing can be put at %s, because the way there leads through something other than an object", pass.to[e.refused])
			e.values[e.refused] = ""
		}
		text = nocopy.String(result)
	}
	return result, failure
}

// lastMade returns the last of these puts that is to be made, or -1.
func (e *Editor) lastMade(puts []int) int {
	for _, put := range slices.Backward(puts) {
		if e.values[put] != "" {
			return put
		}
	}
	return -1
}

// rewrite appends value as n and the nodes below it would have it. "" is a value that is missing.
func (e *Editor) rewrite(dst []byte, value string, n *node) []byte {
	switch put := e.lastMade(n.puts); {
	case put >= 0 && n.isTarget:
		return append(dst, e.values[put]...)
	case isContainer(value):
		return e.rewriteMembers(dst, value, n)
	case put >= 0 && (value == "" || value == "null"):
		return e.rewriteMembers(dst, "{}", n)
	case put >= 0:
		e.refused = put
	}
	return append(dst, value...)
}

// findHits pushes the container's hits, and returns where its first member starts and its last one ends.
func (e *Editor) findHits(container string, n *node) (start, end int) {
	for _, child := range n.children {
		e.last[child.id] = -1
	}
	if outline := e.outline; len(outline) > 0 {
		e.outline = nil
		for i := range outline {
			name := container[outline[i].Start+1 : outline[i].NameEnd-1]
			for _, child := range n.children {
				if child.isName(name) {
					e.push(&outline[i], child)
				}
			}
		}
		return outline[0].Start, outline[len(outline)-1].End
	}
	m := membersOf(container)
	for start = m.End; m.next(&e.name); {
		for _, child := range n.children {
			if m.is(&child.step) {
				e.push(&m.Span, child)
			}
		}
	}
	return start, m.End
}

func (e *Editor) push(member *jsontext.Span, n *node) {
	e.last[n.id], e.hits = len(e.hits), append(e.hits, hit{*member, n})
}

func (e *Editor) rewriteMembers(dst []byte, container string, n *node) []byte {
	first := len(e.hits)
	copied, end := e.findHits(container, n)
	dst = append(dst, container[:copied]...)
	isObject, empty := container[0] == '{', len(dst)
	// copyTo copies members as they are, each with the separator before it unless it has become the first.
	copyTo := func(end int) {
		if len(dst) == empty {
			copied = min(skipSeparators(container, copied), end)
		}
		dst = append(dst, container[copied:end]...)
	}
	for i := first; i < len(e.hits); i++ {
		h := e.hits[i]
		child, value, isLast := h.node, container[h.Value:h.End], e.last[h.node.id] == i
		gets, leaves := e.lastMade(child.puts) >= 0, child.removed || e.lastMade(child.moves) >= 0
		if leaves {
			value = ""
		}
		switch {
		case gets && isLast, !gets && !leaves:
			copyTo(h.Value)
			dst = e.rewrite(dst, value, child)
		case isLast && isObject && child.becomes != nil && e.last[child.becomes.id] < 0:
			e.last[child.becomes.id] = i
			copyTo(h.Start)
			dst = append(append(dst, child.becomes.quoted...), container[h.NameEnd:h.Value]...)
			dst = e.rewrite(dst, "", child.becomes)
		default: // It leaves, or it is an earlier member of a name whose last one gets a value.
			copyTo(copied + len(trimSeparators(container[copied:h.Start])))
		}
		copied = h.End
	}
	copyTo(end)
	e.hits = e.hits[:first]

	for _, child := range n.children {
		switch put := e.lastMade(child.puts); {
		case put < 0 || e.last[child.id] >= 0:
		case !isObject:
			e.refused = put
		default:
			if len(dst) > empty {
				dst = append(dst, ',')
			}
			dst = e.rewrite(append(append(dst, child.quoted...), ':'), "", child)
		}
	}
	return append(dst, container[end:]...)
}

func trimSeparators(text string) string {
	for text != "" && isSeparator(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
