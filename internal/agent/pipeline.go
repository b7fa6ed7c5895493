package agent

import (
	"context"
	"sync"

	"flume-agent/internal/components"
)

// pipeline is a source's interceptors, selector and channels under one plan.
type pipeline struct {
	interceptors []components.Interceptor
	router
	// open ends when the puts under way are to stop waiting for room.
	open  context.Context
	close context.CancelFunc
	puts  sync.WaitGroup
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
	if old != nil {
		g.current, g.resumed = nil, make(chan struct{})
	}
	g.mu.Unlock()
	if old != nil {
		old.close()
		old.puts.Wait()
	}
}

func (g *gate) paused() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current == nil
}

func (g *gate) resume(interceptors []components.Interceptor, router router) {
	next := &pipeline{interceptors: interceptors, router: router}
	next.open, next.close = context.WithCancel(g.abort)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = next
	close(g.resumed)
}
