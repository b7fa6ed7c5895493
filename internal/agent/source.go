package agent

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/balance"
	"flume-agent/internal/components"
	"flume-agent/internal/routine"
)

var restartBackoff = balance.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

// sourceUnit supervises one source.
type sourceUnit struct {
	// sourcePlan and outputs are those of the pipeline in use, and only the agent's own goroutine reads them.
	*sourcePlan
	outputs []*channelUnit

	processor *processor
	task      *task
	supervisor
}

// supervisor runs a source, and replaces it whenever it fails.
type supervisor struct {
	source *factory[components.Source]
	// current is the open instance, or nil. previous is the last one closed, which current took over from.
	current  *instance[components.Source]
	previous components.Source
}

// newSource returns a source that is neither open nor running, and whose processor is paused.
func newSource(plan *sourcePlan, previous components.Source) *sourceUnit {
	t := newTask(func(err error) { routine.LogPanic(plan.log, err) })
	return &sourceUnit{
		sourcePlan: plan, task: t, processor: newProcessor(plan.common, plan.spec.Replayable, t.abort),
		supervisor: supervisor{source: plan.factory, previous: previous},
	}
}

// resume has a paused source go on into plan's interceptors and selector.
func (s *sourceUnit) resume(plan *sourcePlan, outputs []*channelUnit) {
	s.sourcePlan, s.outputs = plan, outputs
	s.processor.resume(plan.interceptors, newRouter(plan.selector, plan.routes, outputs))
}

// start runs the source until its task is stopped, or stopping ends.
func (s *sourceUnit) start(stopping context.Context) {
	s.finished.Store(false)
	s.task.goroutines.Go(func() {
		ctx, cancel := routine.Either(s.task.stop, stopping)
		defer cancel()
		s.supervise(ctx, s.processor)
	})
}

func (s *supervisor) openInstance() (err error) {
	s.current, err = s.source.open(func(next components.Source) {
		if successor, ok := next.(components.Successor); ok && s.previous != nil {
			successor.TakeOver(s.previous)
		}
	})
	return err
}

func (s *supervisor) closeInstance() {
	if s.current != nil {
		s.source.close(s.current)
		s.current, s.previous = nil, s.current.component
	}
}

// supervise leaves the instance open after a stop, to save its position once the channels have drained.
func (s *supervisor) supervise(ctx context.Context, out *processor) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := s.run(ctx, out)
		if err == nil {
			s.source.finished.Store(true)
			return
		}
		out.counters.GenericProcessingFail.Add(1)
		s.source.metrics.Fail(err)
		if ctx.Err() != nil {
			s.source.log.Error("failed while stopping", zap.Error(err))
			return
		}
		if time.Since(began) > restartBackoff.Max {
			failures = 1
		}
		wait := restartBackoff.After(failures)
		s.source.log.Error("failed, and will be restarted", zap.Error(err), zap.Duration("in", wait))
		s.closeInstance()
		if !routine.Sleep(ctx, wait) {
			return
		}
	}
}

func (s *supervisor) run(ctx context.Context, out *processor) error {
	if s.current == nil {
		if err := s.openInstance(); err != nil {
			return err
		}
	}
	s.source.metrics.Recover()
	ctx, cancel := routine.Either(ctx, s.current.alive)
	defer cancel()
	err := s.source.guard(func() error { return components.RunSource(ctx, s.current.component, out) })
	return cmp.Or(context.Cause(s.current.alive), err)
}
