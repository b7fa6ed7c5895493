package interceptor

import (
	"context"
	"maps"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"flume-agent/flume"
)

type exprOptions struct {
	Keep    string            `key:"keep" help:"A condition. An event for which it is false is dropped."`
	Headers map[string]string `key:"headers.*" help:"The value of the header of this name. nil leaves the header as it is."`
	Body    string            `key:"body" help:"The new body. nil leaves the body as it is."`
}

// Expr is the expr interceptor.
var Expr = flume.Define(flume.Info{
	Name: "expr",
	Help: "Drops events, sets headers and rewrites the body by expressions in the expr language, over body and headers. " +
		"Each expression sees the event as it arrived.",
}, newEvaluator)

type evaluator struct {
	flume.Stateless
	keep, body *expression
	headers    []headerExpression
}

type headerExpression struct {
	name string
	*expression
}

func newEvaluator(o exprOptions, env *flume.Env) (flume.Interceptor, error) {
	compile := func(key, source string, options ...expr.Option) *expression {
		if source == "" {
			return nil
		}
		compiled, err := compileExpression(key, source, options...)
		if err != nil {
			env.Config.Errorf(key, "%v", err)
		}
		return compiled
	}
	x := &evaluator{keep: compile("keep", o.Keep, expr.AsBool()), body: compile("body", o.Body)}
	for _, name := range slices.Sorted(maps.Keys(o.Headers)) {
		x.headers = append(x.headers, headerExpression{name, compile("headers."+name, o.Headers[name])})
	}
	if o.Keep == "" && o.Body == "" && len(o.Headers) == 0 {
		env.Config.Warnf("", "does nothing; set keep, body or headers.NAME")
	}
	env.ForgetOrigins(x.overwrites)
	return x, nil
}

func (x *evaluator) Intercept(_ context.Context, batch *flume.Batch) error {
	run := evaluation{evaluator: x, batch: batch, scope: scope{Headers: map[string]string{}}}
	return retain(batch, run.apply)
}

// evaluation is what the events of one batch reuse.
type evaluation struct {
	*evaluator
	batch   *flume.Batch
	machine vm.VM
	scope   scope
	inScope flume.Headers
	set     flume.Headers
}

// apply changes e only if every expression succeeds.
func (r *evaluation) apply(e *flume.Event) (keep bool, err error) {
	r.enter(e)
	if r.keep != nil {
		keep, err = r.keep.condition(&r.machine, &r.scope)
		if !keep {
			return false, err
		}
	}
	r.set = r.set[:0]
	for _, header := range r.headers {
		text, ok, err := header.text(&r.machine, &r.scope)
		if err != nil {
			return false, err
		} else if ok {
			r.set = append(r.set, flume.Header{Key: header.name, Value: r.batch.Text([]byte(text))})
		}
	}
	if r.body != nil {
		text, ok, err := r.body.text(&r.machine, &r.scope)
		if err != nil {
			return false, err
		} else if ok {
			e.Body = r.batch.Copy([]byte(text))
		}
	}
	setHeaders(r.batch, e, r.set)
	return true, nil
}

func (r *evaluation) enter(e *flume.Event) {
	r.scope.Body = unsafeString(e.Body)
	if !slices.Equal(e.Headers, r.inScope) {
		clear(r.scope.Headers)
		for _, h := range e.Headers {
			r.scope.Headers[h.Key] = h.Value
		}
		r.inScope = e.Headers
	}
}

// overwrites reports whether the header may be set.
func (x *evaluator) overwrites(header string) bool {
	return slices.ContainsFunc(x.headers, func(h headerExpression) bool { return h.name == header })
}
