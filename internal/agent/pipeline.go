package agent

import (
	"context"
	"slices"
	"sync"

	"flume-agent/flume"
)

// pipeline is a source's interceptors, selector and channels under one plan.
type pipeline struct {
	plan         *sourcePlan
	channels     []*channelUnit
	interceptors []interceptorUnit
	stages       []*stage
	selector     *instance[flume.Selector]
	router
	// epoch is nil for a source that has no cursors.
	epoch *epoch
	// active ends when the puts under way are to stop waiting.
	active     context.Context
	deactivate context.CancelFunc
	puts       sync.WaitGroup
}

// openPipeline takes from idle what it can use. If it fails, all that is open is in idle.
// It calls onCrash if an interceptor or the selector panics in the background.
func openPipeline(plan *sourcePlan, channels []*channelUnit, idle *idleParts, onCrash func()) (*pipeline, error) {
	p := &pipeline{plan: plan, channels: channels}
	var err error
	p.selector, err = idle.selectors.takeOrOpen(plan.selector, onCrash)
	if err != nil {
		return nil, err
	}
	for _, i := range plan.interceptors {
		current, err := idle.interceptors.takeOrOpen(i.factory, onCrash)
		if err != nil {
			idle.add(p)
			return nil, err
		}
		p.interceptors = append(p.interceptors, interceptorUnit{i, current})
	}
	p.stages = stagesOf(p.interceptors)
	p.router = newRouter(p.selector.component, plan.routes, channels)
	return p, nil
}

func (p *pipeline) crashed() bool {
	return p.selector.crashed() || slices.ContainsFunc(p.interceptors, interceptorUnit.crashed)
}

// gate lets a reload replace the pipeline of a source that goes on running. It starts out paused.
type gate struct {
	// abort ends when the drain time is over.
	abort context.Context

	mu      sync.Mutex
	current *pipeline
	// resumed is closed when current stops being nil.
	resumed chan struct{}
}

// enter returns the pipeline, waiting out a pause unless ctx ends. The caller owes it a puts.Done.
func (g *gate) enter(ctx context.Context) (*pipeline, error) {
	for {
		g.mu.Lock()
		current, resumed := g.current, g.resumed
		if current != nil {
			current.puts.Add(1)
		}
		g.mu.Unlock()
		if current != nil {
			return current, nil
		}
		select {
		case <-resumed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// pause returns once no put is under way. Later ones wait for resume.
func (g *gate) pause() {
	g.mu.Lock()
	old := g.current
	g.current, g.resumed = nil, make(chan struct{})
	g.mu.Unlock()
	old.deactivate()
	old.puts.Wait()
}

func (g *gate) resume(next *pipeline) {
	next.active, next.deactivate = context.WithCancel(g.abort)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = next
	close(g.resumed)
}
