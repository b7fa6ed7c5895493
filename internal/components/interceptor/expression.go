package interceptor

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"flume-agent/internal/java/javatime"
)

// scope is what an expression can see.
type scope struct {
	Body    string            `expr:"body"`
	Headers map[string]string `expr:"headers"`
}

// expression is the compiled value of one key.
type expression struct {
	key     string
	program *vm.Program
}

func compileExpression(key, source string, options ...expr.Option) (*expression, error) {
	var patterns timePatterns
	program, err := expr.Compile(source, append(options, expr.Env(&scope{}), expr.Patch(&patterns),
		expr.Function("formatTime", formatTime, new(func(string, *zonedLayout) string)))...)
	if err := cmp.Or(patterns.err, oneLine(err)); err != nil {
		return nil, err
	}
	if result := program.Node().Type(); result != nil {
		if kind := result.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Struct {
			return nil, notText(result)
		}
	}
	return &expression{key, program}, nil
}

// oneLine leaves out the drawing of the source that expr adds to its errors.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%.200s, at column %d", located.Message, located.Column+1)
	}
	return err
}

func notText(t reflect.Type) error {
	return fmt.Errorf("the result is a %s, not text, a number or a boolean; string() and toJSON() convert it", t)
}

func (x *expression) condition(machine *vm.VM, s *scope) (bool, error) {
	result, err := machine.Run(x.program, s)
	if err != nil {
		return false, fmt.Errorf("%s: %w", x.key, oneLine(err))
	}
	return result == true, nil
}

// text returns the result, unless that is nil. It may point into the body.
func (x *expression) text(machine *vm.VM, s *scope) (string, bool, error) {
	result, err := machine.Run(x.program, s)
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", x.key, oneLine(err))
	}
	switch value := result.(type) {
	case nil:
		return "", false, nil
	case string:
		return value, true, nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true, nil
	case int, int64, bool:
		return fmt.Sprint(value), true, nil
	default:
		return "", false, fmt.Errorf("%s: %w", x.key, notText(reflect.TypeOf(result)))
	}
}

type zonedLayout struct {
	layout javatime.Layout
	zone   javatime.Zone
}

// timePatterns compiles the pattern and zone of each formatTime(millis, pattern[, zone]) with the expression.
type timePatterns struct{ err error }

func (p *timePatterns) Visit(node *ast.Node) {
	call, ok := (*node).(*ast.CallNode)
	if !ok || call.Callee.String() != "formatTime" {
		return
	}
	var texts []string
	for _, argument := range call.Arguments[min(1, len(call.Arguments)):] {
		if text, ok := argument.(*ast.StringNode); ok {
			texts = append(texts, text.Value)
		}
	}
	if len(texts) != len(call.Arguments)-1 || len(texts) < 1 || len(texts) > 2 {
		p.err = errors.New("formatTime takes a header in milliseconds, a pattern in quotes, and perhaps a zone in quotes")
		return
	}
	format := new(zonedLayout)
	p.err = cmp.Or(p.err, format.layout.UnmarshalText([]byte(texts[0])))
	if len(texts) == 2 {
		p.err = cmp.Or(p.err, format.zone.UnmarshalText([]byte(texts[1])))
	}
	call.Arguments = []ast.Node{call.Arguments[0], &ast.ConstantNode{Value: format}}
}

func formatTime(arguments ...any) (any, error) {
	millis, _ := arguments[0].(string)
	format, _ := arguments[1].(*zonedLayout)
	t, err := timeFormat{unit: time.Millisecond}.parse(millis, nil)
	if err != nil {
		return nil, err
	}
	return format.layout.Format(t.In(format.zone.Location())), nil
}
