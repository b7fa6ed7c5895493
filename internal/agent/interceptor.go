package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// errorHeader is where onError = tag puts the reason.
const errorHeader = "flume.error"

// interceptorPlan is an interceptor, with the keys that the agent reads for it.
type interceptorPlan struct {
	*factory[flume.Interceptor]
	interceptorOptions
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

func (i *interceptorPlan) name() string { return i.keys.Name() }

func (i *interceptorPlan) sameSettings(other *interceptorPlan) bool {
	return i.sameKeys(other.factory, "onError")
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
	unfinished flume.EventErrors
	// dropped counts the events that onError = drop took out.
	dropped int
}

// advance runs the interceptors that the batch has yet to pass. After an error it is called again.
func (x *interception) advance(p *pipeline) error {
	if x.plan != nil {
		x.follow(p.plan)
	}
	if len(x.unfinished) > 0 {
		if err := x.retry(p.active, p.interceptors[x.heldAt]); err != nil {
			return fmt.Errorf("interceptor %s: %w", p.interceptors[x.heldAt].name(), err)
		}
	}
	for n, i := range p.interceptors {
		if slices.Contains(x.passed, i.interceptorPlan) {
			continue
		}
		if err := x.run(p.active, i); err != nil {
			x.plan, x.heldAt, x.passed = p.plan, n, append(x.passed, p.plan.interceptors[:n]...)
			if len(x.unfinished) > 0 {
				x.passed = append(x.passed, i.interceptorPlan)
			}
			return fmt.Errorf("interceptor %s: %w", i.name(), err)
		}
	}
	return nil
}

// holdAfter records that the batch is held up past the last of plan's interceptors.
func (x *interception) holdAfter(plan *sourcePlan) {
	x.plan, x.passed = plan, slices.Clone(plan.interceptors)
}

// follow carries the progress over to the chain of plan, which a reload may have changed, so that no event is edited twice.
func (x *interception) follow(plan *sourcePlan) {
	before := x.plan.interceptors
	var passed []*interceptorPlan
	for _, i := range before {
		if slices.Contains(x.passed, i) {
			passed = append(passed, counterpart(i, before, plan.interceptors))
		}
	}
	if len(x.unfinished) > 0 {
		x.heldAt = slices.Index(plan.interceptors, counterpart(before[x.heldAt], before, plan.interceptors))
		if x.heldAt < 0 {
			x.unfinished = nil
		}
	}
	x.plan, x.passed = plan, passed
}

// run gives an interceptor the whole batch.
func (x *interception) run(ctx context.Context, i interceptorUnit) error {
	failed, err := i.call(ctx, x.batch)
	if len(failed) == 0 {
		return err
	}
	i.failures.Add(int64(len(failed)))
	if i.OnError == "retry" {
		x.unfinished = failed
		return failed[0].Err
	}
	x.giveUp(i, failed)
	return nil
}

// retry gives an interceptor only the events that it failed on, one at a time, so that no other is edited twice.
func (x *interception) retry(ctx context.Context, i interceptorUnit) error {
	// From the last to the first, so that a dropped event moves none of those still to do.
	for n, f := range slices.Backward(x.unfinished) {
		all := x.batch.Events
		x.batch.Events = []flume.Event{all[f.Index]}
		failed, err := i.call(ctx, x.batch)
		if len(failed) > 0 && i.OnError == "retry" {
			err = failed[0].Err
		} else if len(failed) > 0 {
			x.giveUp(i, failed)
		}
		if err != nil {
			x.batch.Events = all
			return err
		}
		x.batch.Events, x.unfinished = slices.Replace(all, f.Index, f.Index+1, x.batch.Events...), x.unfinished[:n]
	}
	return nil
}

// giveUp does with the events that an interceptor failed on as its onError says.
func (x *interception) giveUp(i interceptorUnit, failed flume.EventErrors) {
	about := []zap.Field{zap.String("interceptor", i.keys.FullKey("")), zap.Error(failed[0].Err)}
	switch i.OnError {
	case "drop":
		for _, f := range slices.Backward(failed) {
			x.batch.Events = slices.Delete(x.batch.Events, f.Index, f.Index+1)
		}
		x.dropped += len(failed)
		i.Metrics.Lose(i.log, flume.Loss{Reason: flume.Failed, Events: int64(len(failed))}, "dropped events that an interceptor failed on", about...)
		return
	case "tag":
		for _, f := range failed {
			x.batch.SetHeader(&x.batch.Events[f.Index], errorHeader, i.keys.Secrets().Redact(f.Err.Error()))
		}
	}
	i.log.Warn("an interceptor failed on an event and passed it along", append(about, zap.Int("events", len(failed)))...)
}

// call returns the verdicts in order, or else why the interceptor is unavailable.
func (i interceptorUnit) call(ctx context.Context, batch *flume.Batch) (flume.EventErrors, error) {
	if i.current.crashed() {
		return nil, context.Cause(i.current.alive)
	}
	result := i.current.component.Intercept(ctx, batch)
	verdicts, err := flume.SplitError(result, len(batch.Events))
	if _, hasVerdicts := errors.AsType[flume.EventErrors](result); hasVerdicts && err != nil {
		// The batch may be edited, so it cannot be offered again. That is as bad as a panic, and is handled as one.
		panic(err)
	}
	return verdicts, err
}
