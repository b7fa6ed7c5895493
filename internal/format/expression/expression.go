// Package expression runs expressions in the expr language over an event's body and headers.
package expression

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"flume-agent/flume"
	"flume-agent/internal/format/nocopy"
)

// scope is what an expression can see.
type scope struct {
	Body    string            `expr:"body"`
	Headers map[string]string `expr:"headers"`
}

// Expression is the compiled value of one key.
type Expression struct {
	key     string
	program *vm.Program
	// direct is nil, or gives the program's result without running it.
	direct test
}

// CompileCondition compiles an expression for [Machine.Holds]. Its failures on events name key.
func CompileCondition(key, source string) (*Expression, error) {
	return compile(key, source, expr.AsBool())
}

// CompileText compiles an expression for [Machine.Text].
func CompileText(key, source string) (*Expression, error) { return compile(key, source) }

func compile(key, source string, options ...expr.Option) (*Expression, error) {
	var patterns timePatterns
	program, err := expr.Compile(source, slices.Concat(options, jsonFunctions(source), []expr.Option{
		expr.Env(&scope{}), expr.Patch(&patterns), expr.Function("formatTime", formatTime, new(func(string, *zonedLayout) string)),
	})...)
	if err := cmp.Or(patterns.err, oneLine(err)); err != nil {
		return nil, err
	}
	if result := program.Node().Type(); result != nil {
		if kind := result.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Struct {
			return nil, notText(result)
		}
	}
	return &Expression{key, program, directTest(program.Node())}, nil
}

func notText(t reflect.Type) error {
	return fmt.Errorf("the result is a %s, not text, a number or a boolean; string() and toJSON() convert it", t)
}

// Machine runs expressions on the events of one batch. Its zero value is ready. No error of its quotes an event.
type Machine struct {
	vm      vm.VM
	event   flume.Event
	scope   scope
	inScope flume.Headers
}

// Enter makes e the event that expressions see.
func (m *Machine) Enter(e *flume.Event) { m.event = *e }

func (m *Machine) fillScope() {
	e := &m.event
	m.scope.Body = nocopy.String(e.Body)
	if m.scope.Headers == nil {
		m.scope.Headers = map[string]string{}
	}
	if !slices.Equal(e.Headers, m.inScope) {
		clear(m.scope.Headers)
		for _, h := range e.Headers {
			m.scope.Headers[h.Key] = h.Value
		}
		m.inScope = e.Headers
	}
}

func (m *Machine) run(x *Expression) (any, error) {
	if x.direct != nil {
		return x.direct(&m.event), nil
	}
	m.fillScope()
	result, err := m.vm.Run(x.program, &m.scope)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", x.key, withoutData(err, x.program.Source().String()))
	}
	return result, nil
}

// Holds reports whether a condition is true.
func (m *Machine) Holds(x *Expression) (bool, error) {
	result, err := m.run(x)
	return result == true, err
}

// Text returns the result, unless that is nil. It may point into the body.
func (m *Machine) Text(x *Expression) (string, bool, error) {
	result, err := m.run(x)
	switch value := result.(type) {
	case nil:
		return "", false, err
	case string:
		return value, true, nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true, nil
	case int, int64, hugeInteger, bool:
		return fmt.Sprint(value), true, nil
	default:
		return "", false, fmt.Errorf("%s: %w", x.key, notText(reflect.TypeOf(result)))
	}
}
