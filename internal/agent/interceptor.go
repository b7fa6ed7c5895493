package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/expression"
)

// ErrorHeader is where onError = tag puts the reason.
const ErrorHeader = "flume.error"

var errWithheld = errors.New("the reason is withheld, since it may quote an event of a source that redacts")

// interceptorPlan is an interceptor, with the keys that the agent reads for it.
type interceptorPlan struct {
	*factory[flume.Interceptor]
	interceptorOptions
	// when is nil if the interceptor is for all events.
	when     *expression.Expression
	failures *atomic.Int64
}

type interceptorOptions struct {
	OnError string `key:"onError" oneof:"pass drop tag retry"`
}

// interceptorUnit is an open interceptor.
type interceptorUnit struct {
	*interceptorPlan
	current *instance[flume.Interceptor]
}

func (i interceptorUnit) crashed() bool { return i.current.crashed() }

func (i *interceptorPlan) name() string { return i.keys.Name() }

func (i *interceptorPlan) sameSettings(other *interceptorPlan) bool {
	return i.sameKeys(other.factory, "onError", "when")
}

// interception is how far one batch has got through its interceptors.
type interception struct {
	batch *flume.Batch
	// plan is the one in whose chain the batch was held up, at the index heldAt. It is nil at first.
	plan   *sourcePlan
	heldAt int
	// passed is the interceptors of that chain that have had the batch.
	passed []*interceptorPlan
	// unfinished is the events that the one at heldAt is to be given again, in order.
	unfinished []span
	// dropped counts the events that onError = drop took out.
	dropped int
	// inPiece says that batch is a piece of one, whose failures wait in unreported for those of the other pieces.
	inPiece    bool
	unreported []failure
}

// failure is how many events an interceptor failed on, and why it failed on the first.
type failure struct {
	by     *interceptorPlan
	events int
	reason error
}

// advance runs the interceptors that the batch has yet to pass. After an error it is called again.
func (x *interception) advance(p *pipeline) error {
	if x.plan != nil {
		x.follow(p.plan)
	}
	if len(x.unfinished) > 0 {
		if err := x.runSpans(p.active, p.interceptors[x.heldAt], x.unfinished); err != nil {
			return fmt.Errorf("interceptor %s: %w", p.interceptors[x.heldAt].name(), err)
		}
	}
	for _, s := range p.stages {
		at, err := s.run(p.active, x)
		if err != nil {
			n := s.first + at
			x.plan, x.heldAt, x.passed = p.plan, n, append(x.passed, p.plan.interceptors[:n]...)
			if len(x.unfinished) > 0 {
				x.passed = append(x.passed, p.plan.interceptors[n])
			}
			return fmt.Errorf("interceptor %s: %w", p.interceptors[n].name(), err)
		}
	}
	return nil
}

// runEach runs those of chain that the batch has yet to pass, up to the one at which it is held up.
func (x *interception) runEach(ctx context.Context, chain []interceptorUnit) (at int, _ error) {
	for n, i := range chain {
		if slices.Contains(x.passed, i.interceptorPlan) {
			continue
		}
		if err := x.run(ctx, i); err != nil {
			return n, err
		}
	}
	return len(chain), nil
}

// holdAfter records that the batch is held up past the last of plan's interceptors.
func (x *interception) holdAfter(plan *sourcePlan) {
	x.plan, x.passed = plan, slices.Clone(plan.interceptors)
}

// follow carries the progress over to the chain of plan, which a reload may have changed, so that no event is edited twice.
func (x *interception) follow(plan *sourcePlan) {
	before := x.plan.interceptors
	successor := func(i *interceptorPlan) *interceptorPlan {
		next := counterpart(i, before, plan.interceptors)
		if next != nil && next.spec.Redacts && !i.spec.Redacts {
			return nil // It has only taken over the name, and has yet to hide anything.
		}
		return next
	}
	var passed []*interceptorPlan
	for _, i := range before {
		if slices.Contains(x.passed, i) {
			passed = append(passed, successor(i))
		}
	}
	if len(x.unfinished) > 0 {
		x.heldAt = slices.Index(plan.interceptors, successor(before[x.heldAt]))
		if x.heldAt < 0 {
			x.unfinished = nil
		}
	}
	x.plan, x.passed = plan, passed
}

// run gives an interceptor the whole batch, or those of its events that meet the interceptor's condition.
func (x *interception) run(ctx context.Context, i interceptorUnit) error {
	if i.when != nil {
		return x.runSpans(ctx, i, []span{{end: len(x.batch.Events)}})
	}
	failed, err := i.call(ctx, x.batch)
	if len(failed) == 0 {
		return err
	}
	i.failures.Add(int64(len(failed)))
	if err = x.settle(i, failed); err != nil {
		for _, f := range failed {
			x.unfinished = append(x.unfinished, span{start: f.Index, end: f.Index + 1, failed: true})
		}
	}
	return err
}

// runSpans is run for parts of the batch, so that no other event is edited twice. It leaves in unfinished what is still to do.
func (x *interception) runSpans(ctx context.Context, i interceptorUnit, spans []span) error {
	given, scratch := x.batch.Events, flume.NewBatch(len(x.batch.Events))
	defer scratch.Release()
	// The events before given[next] have become those in done.
	done, next := scratch.Events, 0
	choose := chooser{when: i.when}
	var failed flume.EventErrors
	var again []span
	var unavailable error
	begun := len(x.unfinished) > 0
	for len(spans) > 0 {
		run, err := choose.next(given, spans[0])
		done, next = append(done, given[next:run.start]...), run.start
		x.batch.Events = given[run.start:run.end:run.end]
		var verdicts flume.EventErrors
		if err != nil {
			verdicts = flume.EventErrors{{Err: err}}
		} else if run.end > run.start {
			verdicts, unavailable = i.call(ctx, x.batch)
		}
		if unavailable != nil && !begun {
			x.batch.Events = given
			return unavailable
		} else if unavailable != nil {
			spans[0].start = run.start
			break
		}
		begun = true
		for _, v := range verdicts {
			v.Index += len(done)
			failed, again = append(failed, v), append(again, span{start: v.Index, end: v.Index + 1, met: run.met, failed: true})
		}
		if !run.failed {
			i.failures.Add(int64(len(verdicts)))
		}
		done, next = append(done, x.batch.Events...), run.end
		if spans[0].start = run.end; run.end == spans[0].end {
			spans = spans[1:]
		}
	}
	done = append(done, given[next:]...)
	x.batch.Events = given[:0]
	x.batch.Events = append(x.batch.Events, done...)
	err := x.settle(i, failed)
	if err == nil {
		again = nil
	}
	// The spans that are left lie after all that has changed, so they are as far from the end as they were.
	moved := len(x.batch.Events) - len(given)
	for _, s := range spans {
		s.start, s.end = s.start+moved, s.end+moved
		again = append(again, s)
	}
	x.unfinished = again
	return cmp.Or(unavailable, err)
}

// settle does with the events that an interceptor failed on as its onError says. An error says that they are to be retried.
func (x *interception) settle(i interceptorUnit, failed flume.EventErrors) error {
	if len(failed) == 0 {
		return nil
	}
	switch i.OnError {
	case "retry":
		return failed[0].Err
	case "drop":
		x.batch.Events = without(x.batch.Events, failed)
		x.dropped += len(failed)
	case "tag":
		for _, f := range failed {
			x.batch.SetHeader(&x.batch.Events[f.Index], ErrorHeader, i.keys.Secrets().Redact(f.Err.Error()))
		}
	}
	if f := (failure{i.interceptorPlan, len(failed), failed[0].Err}); x.inPiece {
		x.unreported = append(x.unreported, f)
	} else {
		f.report()
	}
	return nil
}

// report logs the failure, and counts the loss if the events were dropped.
func (f failure) report() {
	i := f.by
	about := []zap.Field{zap.String("interceptor", i.keys.FullKey("")), zap.Error(f.reason)}
	if i.OnError == "drop" {
		i.Metrics.Lose(i.log, flume.Loss{Reason: flume.Failed, Events: int64(f.events)}, "dropped events that an interceptor failed on", about...)
	} else {
		i.log.Warn("an interceptor failed on an event and passed it along", append(about, zap.Int("events", f.events))...)
	}
}

// without removes the events that failed, which are in order.
func without(events []flume.Event, failed flume.EventErrors) []flume.Event {
	kept, next := events[:0], 0
	for _, f := range failed {
		kept, next = append(kept, events[next:f.Index]...), f.Index+1
	}
	return append(kept, events[next:]...)
}

// call returns the verdicts in order, or else why the interceptor is unavailable.
func (i interceptorUnit) call(ctx context.Context, batch *flume.Batch) (flume.EventErrors, error) {
	if i.crashed() {
		return nil, context.Cause(i.current.alive)
	}
	result := i.current.component.Intercept(ctx, batch)
	verdicts, err := flume.SplitError(result, len(batch.Events))
	if _, hasVerdicts := errors.AsType[flume.EventErrors](result); hasVerdicts && err != nil {
		// The batch may be edited, so it cannot be offered again. That is as bad as a panic, and is handled as one.
		panic(err)
	}
	if i.env.Confidential && !i.spec.Discreet && result != nil {
		for n := range verdicts {
			verdicts[n].Err = errWithheld
		}
		if err != nil {
			err = cmp.Or(ctx.Err(), errWithheld)
		}
	}
	return verdicts, err
}
