package flumetest_test

import (
	"context"
	"errors"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

type interceptor struct {
	*flaw
	scratch []byte
}

func (x *interceptor) Intercept(ctx context.Context, batch *flume.Batch) error {
	x.enter()
	if ctx.Err() != nil && !x.is("edits and then gives up") {
		return ctx.Err()
	}
	e := &batch.Events[0]
	switch x.name {
	case "writes into a body":
		e.Body[0]++
	case "writes into headers":
		e.Headers[0].Value = "other"
	case "appends to headers":
		e.Headers = append(e.Headers, flume.Header{Key: "new"})
	case "sets a key twice":
		e.Headers = flume.Headers{{Key: "k"}, {Key: "k"}}
	case "reuses a buffer":
		x.scratch = append(x.scratch[:0], e.Body...)
		e.Body = x.scratch
	case "keeps a body":
		if x.scratch == nil {
			x.scratch = e.Body
		}
		e.Body = x.scratch
	case "gives a verdict on an event that it dropped":
		batch.Events = batch.Events[:1]
		return flume.EventErrors{{Index: 1, Err: errBad}}
	case "is unavailable":
		return errors.New("connection refused")
	}
	batch.SetHeader(e, "seen", "yes")
	if err := ctx.Err(); err != nil {
		return err
	}
	return flume.EventErrors{{Index: 1, Err: errBad}}
}

func TestTheInterceptorSuiteFindsEachFlaw(t *testing.T) {
	expectFailures(t, func(t testing.TB, f *flaw) {
		spec := define(f, flume.Info{Name: "interceptor"}, func(*flume.Env) flume.Interceptor { return &interceptor{flaw: f} })
		flumetest.TestInterceptor(t, flumetest.NewRig(t, ""), spec, flumetest.Samples("host", "a"))
	}, lifecycleFlaws, map[string]string{
		"writes into a body":      "wrote into the headers or the body",
		"writes into headers":     "wrote into the headers or the body",
		"appends to headers":      "wrote into the headers or the body",
		"sets a key twice":        `the header "k" twice`,
		"reuses a buffer":         "a later call changed an earlier batch",
		"keeps a body":            "memory of an earlier batch",
		"is unavailable":          "it is unavailable: connection refused",
		"edits and then gives up": "it changed the batch, yet",

		"gives a verdict on an event that it dropped": "a verdict is on event 1 of a batch of 1",
		"is not safe for concurrent use":              "in several goroutines panicked",
	})
}
