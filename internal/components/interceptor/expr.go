package interceptor

import (
	"context"
	"maps"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/format/expression"
)

type exprOptions struct {
	Keep    string            `key:"keep" help:"A condition. An event for which it is false is dropped."`
	Headers map[string]string `key:"headers.*" help:"The value of the header of this name. nil leaves the header as it is."`
	Body    string            `key:"body" help:"The new body. nil leaves the body as it is."`
}

// Expr is the expr interceptor.
var Expr = flume.Define(flume.Info{
	Name: "expr", Parallel: true,
	Help: "Drops events, sets headers and rewrites the body by expressions in the expr language, over body and headers. " +
		"Each expression sees the event as it arrived.",
}, newEvaluator)

type evaluator struct {
	flume.Stateless
	keep, body *expression.Expression
	headers    []headerExpression
}

type headerExpression struct {
	name string
	*expression.Expression
}

func newEvaluator(o exprOptions, env *flume.Env) (flume.Interceptor, error) {
	compile := func(key, source string, as func(key, source string) (*expression.Expression, error)) *expression.Expression {
		if source == "" {
			return nil
		}
		compiled, err := as(key, source)
		if err != nil {
			env.Config.Errorf(key, "%v", err)
		}
		return compiled
	}
	x := &evaluator{keep: compile("keep", o.Keep, expression.CompileCondition), body: compile("body", o.Body, expression.CompileText)}
	for _, name := range slices.Sorted(maps.Keys(o.Headers)) {
		x.headers = append(x.headers, headerExpression{name, compile("headers."+name, o.Headers[name], expression.CompileText)})
	}
	if o.Keep == "" && o.Body == "" && len(o.Headers) == 0 {
		env.Config.Warnf("", "does nothing; set keep, body or headers.NAME")
	}
	env.ForgetOrigins(x.overwrites)
	return x, nil
}

func (x *evaluator) Intercept(_ context.Context, batch *flume.Batch) error {
	run := evaluation{evaluator: x, batch: batch}
	return retain(batch, run.apply)
}

// evaluation is what the events of one batch reuse.
type evaluation struct {
	*evaluator
	batch   *flume.Batch
	machine expression.Machine
	set     flume.Headers
}

// apply changes e only if every expression succeeds.
func (r *evaluation) apply(e *flume.Event) (keep bool, err error) {
	r.machine.Enter(e)
	if r.keep != nil {
		keep, err = r.machine.Holds(r.keep)
		if !keep {
			return false, err
		}
	}
	r.set = r.set[:0]
	for _, header := range r.headers {
		text, ok, err := r.machine.Text(header.Expression)
		if err != nil {
			return false, err
		} else if ok {
			r.set = append(r.set, flume.Header{Key: header.name, Value: r.batch.Text([]byte(text))})
		}
	}
	if r.body != nil {
		text, ok, err := r.machine.Text(r.body)
		if err != nil {
			return false, err
		} else if ok {
			e.Body = r.batch.Copy([]byte(text))
		}
	}
	setHeaders(r.batch, e, r.set)
	return true, nil
}

// overwrites reports whether the header may be set.
func (x *evaluator) overwrites(header string) bool {
	return slices.ContainsFunc(x.headers, func(h headerExpression) bool { return h.name == header })
}
