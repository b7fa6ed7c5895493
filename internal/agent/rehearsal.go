package agent

import (
	"context"
	"errors"
	"fmt"

	"flume-agent/flume"
	"flume-agent/internal/observe/secret"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/store/queue"
)

// Rehearsal is one source's pipeline with neither the source nor the channels: it tells what would become of an event.
type Rehearsal struct {
	// Framer is nil for a source that is given whole events.
	Framer flume.Framer
	// Secrets is what config filters supplied.
	Secrets secret.List

	source   *telemetry
	plan     *sourcePlan
	pipeline *pipeline
	idle     idleParts
}

// Fate is what becomes of one event.
type Fate struct {
	flume.Event
	// Route is empty for an event that the selector gives no channel.
	flume.Route
	// DroppedBy is the interceptor that dropped the event, if one did. Failure is why, if it failed on the event.
	DroppedBy string
	Failure   error
}

// Open opens the interceptors and the selector. Close is due even if it fails.
func (r *Rehearsal) Open() (err error) {
	channels := make([]*channelUnit, len(r.plan.channels))
	for i, name := range r.plan.channels {
		// A router needs only their names.
		channels[i] = &channelUnit{telemetry: &telemetry{Activity: &status.Activity{ID: status.ID{Name: name}}}}
	}
	r.pipeline, err = openPipeline(r.plan, channels, &r.idle, func() {})
	return err
}

// Close closes what is open.
func (r *Rehearsal) Close() {
	if r.pipeline != nil {
		for _, i := range r.pipeline.interceptors {
			i.close(i.current)
		}
		r.plan.selector.close(r.pipeline.selector)
	}
	r.idle.closeUnwanted(new(Plan))
}

// Pass takes one event of batch through the pipeline, alone, since nothing else tells which interceptor
// dropped it. There are several fates if an interceptor adds events. They live as long as batch.
// Where a running agent would hold up the source and try again, Pass fails.
func (r *Rehearsal) Pass(ctx context.Context, batch *flume.Batch, e flume.Event) (fates []Fate, err error) {
	events := batch.Events
	defer func() { batch.Events = events }()
	run := passage{Rehearsal: r, batch: batch}
	err = r.source.guard(func() error { return run.from(ctx, 0, e) })
	return run.fates, err
}

// passage is the way of one event, and of those that are made of it.
type passage struct {
	*Rehearsal
	batch *flume.Batch
	fates []Fate
}

// from takes e through the interceptors from the nth on.
func (p *passage) from(ctx context.Context, n int, e flume.Event) error {
	p.batch.Events = []flume.Event{e}
	if n == len(p.pipeline.interceptors) {
		return p.route(ctx, e)
	}
	i := p.pipeline.interceptors[n]
	dropped, err := p.intercept(ctx, i)
	if err != nil {
		return err
	}
	results := p.batch.Events
	if len(results) == 0 {
		p.fates = append(p.fates, Fate{DroppedBy: i.name()})
	}
	for at, result := range results {
		if len(dropped) > 0 && dropped[0].Index == at {
			p.fates, dropped = append(p.fates, Fate{DroppedBy: i.name(), Failure: dropped[0].Err}), dropped[1:]
		} else if err := p.from(ctx, n+1, result); err != nil {
			return err
		}
	}
	return nil
}

// intercept leaves in the batch the events that onError = drop would take out, and returns why.
func (p *passage) intercept(ctx context.Context, i interceptorUnit) (dropped flume.EventErrors, _ error) {
	drops := i.OnError == "drop"
	if drops {
		// Only a retry tells which events failed, and why.
		i.interceptorPlan = new(*i.interceptorPlan)
		i.OnError = "retry"
	}
	x := interception{batch: p.batch}
	switch err := x.run(ctx, i); {
	case err == nil, drops && len(x.unfinished) > 0:
		for _, failed := range x.unfinished {
			dropped = append(dropped, flume.EventError{Index: failed.start, Err: err})
		}
		return dropped, nil
	case !drops && i.OnError == "retry":
		return nil, fmt.Errorf("interceptor %s failed, and with onError = retry a running agent would go no further: %w", i.name(), err)
	default:
		return nil, fmt.Errorf("interceptor %s cannot go on, and a running agent would wait for it: %w", i.name(), err)
	}
}

func (p *passage) route(ctx context.Context, e flume.Event) error {
	view := p.batch.View(1)
	view.Events = append(view.Events, e)
	shares, _, err := p.pipeline.divide(ctx, nil, view, queue.SizeOf(view.Events))
	if err != nil {
		view.Release()
	}
	defer release(shares)
	if err = errors.Join(err, context.Cause(p.pipeline.selector.alive)); err != nil {
		return fmt.Errorf("the selector cannot go on, and a running agent would wait for it: %w", err)
	}
	fate := Fate{Event: e}
	for _, s := range shares {
		if s.optional {
			fate.Optional = append(fate.Optional, s.channel.Name)
		} else {
			fate.Required = append(fate.Required, s.channel.Name)
		}
	}
	p.fates = append(p.fates, fate)
	return nil
}
