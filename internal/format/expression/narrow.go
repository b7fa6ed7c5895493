package expression

import (
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"flume-agent/internal/format/jsontext"
)

// narrowName is one that no expression can spell.
const narrowName = "one member from JSON"

// soleMember is the only member of an object that an expression reads.
type soleMember struct {
	name   string
	fields jsontext.Fields
}

// narrower has fromJSON(text).name decode only that member.
type narrower struct{}

func (narrower) Visit(node *ast.Node) {
	access, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	name, isText := access.Property.(*ast.StringNode)
	call, isCall := access.Node.(*ast.CallNode)
	// A decoder gives U+FFFD for bytes of a name that are not UTF-8.
	if !isText || name.Value == "" || strings.ContainsRune(name.Value, utf8.RuneError) ||
		!isCall || !isName(call.Callee, "fromJSON") || len(call.Arguments) != 1 || call.Arguments[0].Type() != reflect.TypeFor[string]() {
		return
	}
	wanted := &soleMember{name: name.Value}
	wanted.fields.Add([]string{name.Value}, 0)
	ast.Patch(&call.Callee, &ast.IdentifierNode{Value: narrowName})
	call.Arguments = append(call.Arguments, &ast.ConstantNode{Value: wanted})
}

// fromJSONMember is fromJSON, but may leave out the other members of an object.
func fromJSONMember(arguments ...any) (any, error) {
	text, _ := arguments[0].(string)
	wanted, _ := arguments[1].(*soleMember)
	var found [1]string
	if repeats, err := wanted.fields.Scan(text, found[:]); repeats || err != nil {
		return fromJSON(arguments[0])
	}
	switch value := found[0]; {
	case value == "":
		return map[string]any{}, nil
	case value[0] == '"' && jsontext.PlainPrefix(value[1:]) == len(value)-2:
		return map[string]any{wanted.name: value[1 : len(value)-1]}, nil
	default:
		decoded, err := fromJSON(value)
		return map[string]any{wanted.name: decoded}, err
	}
}
