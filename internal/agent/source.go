package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

var restartBackoff = routine.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

// sourceUnit supervises one source.
type sourceUnit struct {
	// sourcePlan is that of the pipeline, which is nil during a pause. Only the agent's own goroutine reads them.
	*sourcePlan
	pipeline *pipeline

	processor *processor
	task      *task
	// epoch is that of the latest pipeline, or the predecessor's before the first.
	epoch *epoch
	supervisor
}

// supervisor runs a source, and replaces it whenever it fails.
type supervisor struct {
	source *factory[flume.Source]
	// current is the open instance, or nil. previous is the last one closed, which current took over from.
	current  *instance[flume.Source]
	previous flume.Source
	cursors  *cursors
}

// newSource returns a source that is neither open nor running, and whose processor is paused.
func newSource(plan *sourcePlan, predecessor *sourceUnit) *sourceUnit {
	t := newTask(func(err error) { routine.LogPanic(plan.log, err) })
	s := &sourceUnit{
		sourcePlan: plan, task: t, processor: newProcessor(t.abort, plan.telemetry, plan.spec.Replayable),
		supervisor: supervisor{source: plan.factory, cursors: &cursors{source: plan.Name}},
	}
	if predecessor != nil {
		s.previous, s.epoch = predecessor.previous, predecessor.epoch
	}
	return s
}

// resume has a paused source go on into next.
func (s *sourceUnit) resume(next *pipeline) {
	s.cursors.follow(next.plan, next.channels, nil)
	if next.plan.guarantee().ExactlyOnce {
		_, kept, _ := s.cursors.present()
		s.epoch = s.epoch.next(next.plan.Name, kept)
		next.epoch = s.epoch
	}
	s.sourcePlan, s.pipeline = next.plan, next
	s.processor.resume(next)
}

// pause waits for the puts under way, and leaves the parts of the pipeline in idle.
func (s *sourceUnit) pause(idle *idleParts) {
	if s.pipeline != nil {
		s.processor.pause()
		idle.add(s.pipeline)
		s.pipeline = nil
	}
}

// start runs the source until its task is stopped, or stopping ends.
func (s *sourceUnit) start(stopping context.Context) {
	s.Done.Store(false)
	s.task.goroutines.Go(func() {
		ctx, cancel := routine.Either(s.task.stop, stopping)
		defer cancel()
		s.supervise(ctx, s.processor)
	})
}

func (s *supervisor) openInstance() (err error) {
	s.current, err = s.source.open(surroundings{predecessor: s.previous, cursors: s.cursors})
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
			s.source.Done.Store(true)
			return
		}
		out.counters.GenericProcessingFail.Add(1)
		s.source.Metrics.Fail(err)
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
	s.source.Metrics.Recover()
	ctx, cancel := routine.Either(ctx, s.current.alive)
	defer cancel()
	err := s.source.guard(func() error { return s.current.component.Run(ctx, out) })
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return cmp.Or(context.Cause(s.current.alive), err)
}
