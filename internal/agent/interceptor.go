package agent

import (
	"context"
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
	OnError string `key:"onError" default:"pass" oneof:"pass drop tag retry"`
}

// interceptorUnit is an open interceptor.
type interceptorUnit struct {
	*interceptorPlan
	current *instance[flume.Interceptor]
}

// interception is how far one batch has got through its interceptors.
type interception struct {
	batch *flume.Batch
	// passed names the interceptors that are done with it, by their keys, since a reload may replace them meanwhile.
	passed []string
	// unfinished is the events that the interceptor failedAt is to be given again, in order.
	unfinished flume.EventErrors
	failedAt   string
	// dropped counts the events that onError = drop took out.
	dropped int
}

// advance runs the interceptors that the batch has yet to pass. After an error it is called again.
func (x *interception) advance(ctx context.Context, chain []interceptorUnit) error {
	resumed := x.failedAt != ""
	for n, i := range chain {
		name := i.keys.Name()
		if resumed && slices.Contains(x.passed, name) {
			continue
		}
		var err error
		if name == x.failedAt && len(x.unfinished) > 0 {
			err = x.retry(ctx, i)
		} else {
			err = x.run(ctx, i)
		}
		if err != nil {
			for _, done := range chain[:n] {
				x.passed = append(x.passed, done.keys.Name())
			}
			slices.Sort(x.passed)
			x.passed, x.failedAt = slices.Compact(x.passed), name
			return fmt.Errorf("interceptor %s: %w", name, err)
		}
	}
	return nil
}

// run gives an interceptor the whole batch, and does with the events that it fails on as its onError says.
func (x *interception) run(ctx context.Context, i interceptorUnit) error {
	x.unfinished = nil
	failed, err := i.call(ctx, x.batch)
	if len(failed) == 0 {
		return err
	}
	i.failures.Add(int64(len(failed)))
	about := []zap.Field{zap.String("interceptor", i.keys.FullKey("")), zap.Error(failed[0].Err)}
	switch i.OnError {
	case "retry":
		x.unfinished = failed
		return failed[0].Err
	case "drop":
		for _, f := range slices.Backward(failed) {
			x.batch.Events = slices.Delete(x.batch.Events, f.Index, f.Index+1)
		}
		x.dropped += len(failed)
		i.Metrics.Lose(i.log, flume.Loss{Reason: flume.Failed, Events: int64(len(failed))}, "dropped events that an interceptor failed on", about...)
		return nil
	case "tag":
		for _, f := range failed {
			x.batch.SetHeader(&x.batch.Events[f.Index], errorHeader, i.keys.Secrets().Redact(f.Err.Error()))
		}
	}
	i.log.Warn("an interceptor failed on an event and passed it along", append(about, zap.Int("events", len(failed)))...)
	return nil
}

// retry gives an interceptor only the events that it failed on, one at a time, so that no other is edited twice.
func (x *interception) retry(ctx context.Context, i interceptorUnit) error {
	// From the last to the first, so that a dropped event moves none of those still to do.
	for n, f := range slices.Backward(x.unfinished) {
		all := x.batch.Events
		x.batch.Events = []flume.Event{all[f.Index]}
		failed, err := i.call(ctx, x.batch)
		if len(failed) > 0 {
			err = failed[0].Err
		}
		if err != nil {
			x.batch.Events = all
			return err
		}
		x.batch.Events, x.unfinished = slices.Replace(all, f.Index, f.Index+1, x.batch.Events...), x.unfinished[:n]
	}
	return nil
}

// call returns the verdicts in order, or else why the interceptor is unavailable.
func (i interceptorUnit) call(ctx context.Context, batch *flume.Batch) (flume.EventErrors, error) {
	if i.current.crashed() {
		return nil, context.Cause(i.current.alive)
	}
	err := i.current.component.Intercept(ctx, batch)
	verdicts, each := verdictsIn(err)
	if !each {
		return nil, err
	}
	verdicts, err = checkVerdicts(verdicts, len(batch.Events))
	if err != nil {
		// The batch may be edited, so it cannot be offered again. That is as bad as a panic, and is handled as one.
		panic(err)
	}
	return verdicts, nil
}
