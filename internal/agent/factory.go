package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/routine"
)

// closeTimeout is how long the agent waits for a Close, which after a panic may never return.
const closeTimeout = 20 * time.Second

// factory makes instances of one configured component.
type factory[T flume.Lifecycle] struct {
	*telemetry
	spec  flume.Spec[T]
	keys  config.Section
	env   flume.Env
	types []flume.Type
	// isPart says that this is an interceptor or selector, which shares its source's log and metrics.
	isPart bool
	// checked is the instance that was built to check the config. It serves as the first.
	checked *instance[T]
	used    bool
}

// instance is one life of a component.
type instance[T flume.Lifecycle] struct {
	component T
	// alive ends, with the cause, when one of the component's own goroutines panics.
	alive context.Context
	env   *flume.Env
}

func (i *instance[T]) crashed() bool { return i.alive.Err() != nil }

// check builds the first instance. It returns nil if that fails.
func (f *factory[T]) check() *factory[T] {
	f.env.Log, f.env.Metrics = f.log, f.Metrics
	checked, ok := f.build(f.keys)
	if !ok {
		return nil
	}
	f.checked = checked
	return f
}

// build makes an instance, and reports any problem to keys.
func (f *factory[T]) build(keys config.Section) (*instance[T], bool) {
	alive, end := context.WithCancelCause(context.Background())
	env := f.env
	env.Crash = func(err error) {
		routine.LogPanic(f.log, err)
		f.Metrics.Fail(err)
		end(err)
	}
	component, ok := registry.Build(f.spec, &env, keys, f.types)
	return &instance[T]{component, alive, &env}, ok
}

// next returns an instance that was never opened.
func (f *factory[T]) next() (*instance[T], error) {
	if !f.used {
		f.used = true
		return f.checked, nil
	}
	report := config.NewReport()
	built, _ := f.build(f.keys.Reporting(report))
	return built, report.Err()
}

func (f *factory[T]) guarantee() flume.Guarantee { return f.checked.env.Guarantee }

// surroundings is the part of an Env that is set for Open.
type surroundings struct {
	predecessor flume.Source
	cursors     flume.Cursors
	queue       flume.Queue
	feed        flume.Feed
}

// open returns a new open instance.
func (f *factory[T]) open(in surroundings) (*instance[T], error) {
	next, err := f.next()
	if err == nil {
		next.env.Predecessor, next.env.Cursors, next.env.Queue, next.env.Feed = in.predecessor, in.cursors, in.queue, in.feed
		err = f.guard(func() error { return next.component.Open(context.Background()) })
		next.env.Predecessor = nil // Or each instance would keep all earlier ones in memory.
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w", f.keys.FullKey(""), err)
	}
	if !f.isPart {
		f.setTimes(time.Now().UnixMilli(), 0)
		f.log.Info("started", zap.String("type", f.Type))
	}
	return next, nil
}

func (f *factory[T]) close(open *instance[T]) {
	result := make(chan error, 1)
	timeout := closeTimeout + max(time.Until(open.env.DrainDeadline), 0).Round(time.Second)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	new(routine.Group).Go(func() { result <- f.guard(func() error { return open.component.Close(ctx) }) })
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = errors.New("it is still closing after " + timeout.String())
	}
	if err != nil {
		f.Metrics.Note(err)
		f.log.Error("did not stop cleanly", zap.Error(err))
	}
	if !f.isPart {
		f.setTimes(int64(f.Metrics.Value("StartTime")), time.Now().UnixMilli())
		f.log.Debug("stopped")
	}
}

// sameKeys reports whether other configures the component alike, apart from the keys at or below except.
func (f *factory[T]) sameKeys(other *factory[T], except ...string) bool {
	return f.keys.Same(other.keys, except...)
}
