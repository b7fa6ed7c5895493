package expression

import (
	"math"
	"reflect"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// widenName is one that no expression can spell.
const widenName = "as a number"

// The sizes from which an integer is turned into a float64 for an operation, so that it cannot overflow.
const (
	toCompare  = math.MaxInt
	toAdd      = math.MaxInt / 2
	toMultiply = min(1e15-1, math.MaxInt) // So, every integer that fromJSON gives.
)

// widener has operators and functions take the large integers of fromJSON as they take any other number of JSON's.
type widener struct{}

func (widener) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			widenOperand(&n.Node, toCompare)
		}
	case *ast.BinaryNode:
		limit := toCompare
		switch n.Operator {
		case "==", "!=", "<", ">", "<=", ">=", "in", "/", "**", "^":
		case "+", "-":
			limit = toAdd
		case "*":
			limit = toMultiply
		default:
			return
		}
		widenOperand(&n.Left, limit)
		widenOperand(&n.Right, limit)
	case *ast.BuiltinNode:
		limit, arguments := toCompare, n.Arguments
		switch n.Name {
		case "abs", "ceil", "floor", "round", "int", "float", "max", "min", "mean", "median", "sort", "type":
		case "sum":
			limit = toMultiply
			arguments = arguments[max(len(arguments)-1, 0):]
		case "sortBy":
			arguments = arguments[min(1, len(arguments)):]
		default:
			return
		}
		for i := range arguments {
			widenOperand(&arguments[i], limit)
		}
	}
}

// widenOperand passes over an operand whose type shows that it is not from JSON.
func widenOperand(operand *ast.Node, limit int) {
	if predicate, ok := (*operand).(*ast.PredicateNode); ok {
		operand = &predicate.Node
	}
	if _, isNil := (*operand).(*ast.NilNode); isNil {
		return
	}
	if t := (*operand).Type(); t == nil || t.Kind() == reflect.Interface || t == reflect.TypeFor[[]any]() {
		call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: widenName}, Arguments: []ast.Node{*operand, &ast.IntegerNode{Value: limit}}}
		ast.Patch(operand, call)
	}
}

func widen(arguments ...any) (any, error) {
	limit, _ := arguments[1].(int)
	list, ok := arguments[0].([]any)
	if !ok {
		value, _ := widened(arguments[0], limit)
		return value, nil
	}
	var changed []any
	for i := range list {
		if value, ok := widened(list[i], limit); ok {
			if changed == nil {
				changed = append(changed, list...)
			}
			changed[i] = value
		}
	}
	if changed == nil {
		return arguments[0], nil
	}
	return changed, nil
}

func widened(value any, limit int) (_ any, changed bool) {
	switch n := value.(type) {
	case hugeInteger:
		f, _ := strconv.ParseFloat(string(n), 64) // Out of range, it is infinite.
		return f, true
	case int:
		if n > limit || n < -limit {
			return float64(n), true
		}
	}
	return value, false
}
