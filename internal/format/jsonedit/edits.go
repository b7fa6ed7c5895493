// Package jsonedit removes, renames and sets values in JSON text, and leaves every other byte as it is.
//
// It matches names with their escapes undone, and sees every member of a name that an object has more than once.
// It descends only as deep as the paths do, so its time is in step with the text's length.
package jsonedit

import (
	"slices"

	"flume-agent/internal/format/jsontext"
)

// Edits says what to do, which is done in the order of its fields. The edits of each field are made at once.
// No path of Set may be within another, nor may one From be within another or one To within another.
type Edits struct {
	// Remove alone may have paths for which HasEach is true.
	Remove []Path
	// Rename does nothing where From is missing. Of several with one To, the last that finds a value wins.
	Rename []Rename
	Set    []Path
}

// Rename moves a value.
type Rename struct{ From, To Path }

// Plan is compiled Edits, safe for concurrent use.
type Plan struct {
	passes []*pass
	nodes  int
}

// A pass is edits that are made in one walk over the text.
type pass struct {
	root node
	// to has the path of each value that is put. They come from the same places of from, or else from the caller.
	to, from []Path
}

// A node is a step in the tree of a pass's paths.
type node struct {
	step
	id       int
	quoted   []byte
	children []*node

	removed bool
	// moves lists the values that are taken from here, and puts those that go here or below. Both index pass.to.
	moves, puts []int
	// isTarget says that the puts go here, and not below.
	isTarget bool
	// becomes is where this member moves to, if that is in the same object.
	becomes *node
}

// Compile returns nil if there is nothing to do.
func Compile(edits Edits) *Plan {
	p, plain := new(Plan), new(pass)
	for _, path := range edits.Remove {
		removal := plain
		if path.HasEach() { // In a tree with other paths, an element could match two nodes.
			removal = new(pass)
			p.add(removal)
		}
		p.nodeAt(removal, path.steps).removed = true
	}
	renames, sets := new(pass), new(pass)
	for i, r := range edits.Rename {
		from, to := p.nodeAt(renames, r.From.steps), p.target(renames, r.To)
		from.moves, renames.from = append(from.moves, i), append(renames.from, r.From)
		if slices.Equal(r.From.steps[:len(r.From.steps)-1], r.To.steps[:len(r.To.steps)-1]) {
			from.becomes = to
		}
	}
	// One walk does for removals and sets, unless a rename comes between them, or a removal could move an element that is set.
	if len(edits.Rename) == 0 && !slices.ContainsFunc(edits.Set, Path.hasIndex) {
		plain, sets = sets, plain
	}
	for _, path := range edits.Set {
		p.target(sets, path)
	}
	for _, pass := range []*pass{plain, renames, sets} {
		if len(pass.root.children) > 0 {
			p.add(pass)
		}
	}
	if len(p.passes) == 0 {
		return nil
	}
	return p
}

func (p *Plan) add(pass *pass) { p.passes = append(p.passes, pass) }

// nodeAt returns the node that the steps lead to, and makes those that are missing.
func (p *Plan) nodeAt(pass *pass, steps []step) *node {
	n := &pass.root
	for _, s := range steps {
		i := slices.IndexFunc(n.children, func(child *node) bool { return child.step == s })
		if i < 0 {
			i, n.children = len(n.children), append(n.children, &node{step: s, id: p.nodes, quoted: jsontext.AppendString(nil, s.name)})
			p.nodes++
		}
		n = n.children[i]
	}
	return n
}

// target adds a path to those that a pass puts a value at.
func (p *Plan) target(pass *pass, path Path) (n *node) {
	for depth := range len(path.steps) + 1 {
		n = p.nodeAt(pass, path.steps[:depth])
		n.puts = append(n.puts, len(pass.to))
	}
	n.isTarget, pass.to = true, append(pass.to, path)
	return n
}
