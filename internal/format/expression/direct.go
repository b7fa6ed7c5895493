package expression

import (
	"strings"

	"github.com/expr-lang/expr/ast"

	"flume-agent/flume"
	"flume-agent/internal/format/nocopy"
)

// Most conditions only compare the body or headers with texts, which cannot fail. They are
// turned into Go functions, since expr's machine needs a map of the headers, and allocates for each value.
type (
	test    func(*flume.Event) bool
	operand func(*flume.Event) string
)

var comparisons = map[string]func(a, b string) bool{
	"==":       func(a, b string) bool { return a == b },
	"!=":       func(a, b string) bool { return a != b },
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

// directTest returns nil for any other expression.
func directTest(node ast.Node) test {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if inner := directTest(n.Node); inner != nil && (n.Operator == "!" || n.Operator == "not") {
			return func(e *flume.Event) bool { return !inner(e) }
		}
	case *ast.BinaryNode:
		if left := directOperand(n.Left); left != nil {
			return directComparison(left, n.Operator, n.Right)
		}
		switch left, right := directTest(n.Left), directTest(n.Right); {
		case left == nil || right == nil:
		case n.Operator == "&&" || n.Operator == "and":
			return func(e *flume.Event) bool { return left(e) && right(e) }
		case n.Operator == "||" || n.Operator == "or":
			return func(e *flume.Event) bool { return left(e) || right(e) }
		}
	}
	return nil
}

func directComparison(left operand, operator string, node ast.Node) test {
	if compare, right := comparisons[operator], directOperand(node); compare != nil && right != nil {
		return func(e *flume.Event) bool { return compare(left(e), right(e)) }
	}
	if operator != "in" {
		return nil
	}
	if isName(node, "headers") {
		return func(e *flume.Event) bool { _, ok := e.Headers.Get(left(e)); return ok }
	}
	if constant, ok := node.(*ast.ConstantNode); ok {
		// expr has made this of a list of texts.
		if set, ok := constant.Value.(map[string]struct{}); ok {
			return func(e *flume.Event) bool { _, ok := set[left(e)]; return ok }
		}
	}
	return nil
}

func directOperand(node ast.Node) operand {
	if isName(node, "body") {
		return func(e *flume.Event) string { return nocopy.String(e.Body) }
	}
	switch n := node.(type) {
	case *ast.StringNode:
		return func(*flume.Event) string { return n.Value }
	case *ast.MemberNode:
		if key, ok := n.Property.(*ast.StringNode); ok && isName(n.Node, "headers") {
			return func(e *flume.Event) string { value, _ := e.Headers.Get(key.Value); return value }
		}
	}
	return nil
}

func isName(node ast.Node, name string) bool {
	identifier, ok := node.(*ast.IdentifierNode)
	return ok && identifier.Value == name
}
