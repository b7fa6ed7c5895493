package expression

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"flume-agent/internal/format/jsontext"
)

// narrowName is one that no expression can spell.
const narrowName = "one member from JSON"

// deepestMember is how many names of a path are followed. What lies below is decoded whole.
const deepestMember = 6

// soleMember is the only member of an object that an expression reads. Each step of its path has a slot of fields.
type soleMember struct {
	path   []string
	fields jsontext.Fields
	// access is the node that reads it.
	access ast.Node
}

// narrower has fromJSON(text).name.name decode only that member.
type narrower struct {
	// latest is the member that the next node may read a member of, since a node is visited after its children.
	latest *soleMember
}

func (n *narrower) Visit(node *ast.Node) {
	access, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	name, isText := access.Property.(*ast.StringNode)
	// A decoder gives U+FFFD for bytes of a name that are not UTF-8.
	if !isText || name.Value == "" || strings.ContainsRune(name.Value, utf8.RuneError) {
		return
	}
	if call, ok := access.Node.(*ast.CallNode); ok && isName(call.Callee, "fromJSON") &&
		len(call.Arguments) == 1 && call.Arguments[0].Type() == reflect.TypeFor[string]() {
		n.latest = &soleMember{access: call}
		ast.Patch(&call.Callee, &ast.IdentifierNode{Value: narrowName})
		call.Arguments = append(call.Arguments, &ast.ConstantNode{Value: n.latest})
	}
	if wanted := n.latest; wanted != nil && wanted.access == access.Node && len(wanted.path) < deepestMember {
		wanted.path, wanted.access = append(wanted.path, name.Value), access
		wanted.fields.Add(wanted.path, len(wanted.path)-1)
	}
}

// fromJSONMember is fromJSON, but may leave out the other members of the objects along a path.
func fromJSONMember(arguments ...any) (decoded any, err error) {
	text, _ := arguments[0].(string)
	wanted, _ := arguments[1].(*soleMember)
	var found [deepestMember]string
	if repeats, err := wanted.fields.Scan(text, found[:]); repeats || err != nil {
		return fromJSON(arguments[0])
	}
	depth := len(wanted.path)
	for depth > 0 && found[depth-1] == "" {
		depth--
	}
	if depth == 0 {
		return map[string]any{}, nil
	}
	if value := found[depth-1]; value[0] == '"' && jsontext.PlainPrefix(value[1:]) == len(value)-2 {
		decoded = value[1 : len(value)-1]
	} else {
		decoded, err = fromJSON(value)
	}
	for _, name := range slices.Backward(wanted.path[:depth]) {
		decoded = map[string]any{name: decoded}
	}
	return decoded, err
}
