package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/routine"
)

// closeTimeout is how long the agent waits for a Close, which after a panic may never return.
const closeTimeout = time.Minute

// factory makes instances of one configured component.
type factory[T components.Lifecycle] struct {
	*common
	spec components.Spec[T]
	env  components.Env
	// checked is the instance that was built to check the config. It serves as the first.
	checked *instance[T]
	used    bool
}

// instance is one life of a component.
type instance[T components.Lifecycle] struct {
	component T
	// alive ends, with the cause, when one of the component's own goroutines panics.
	alive context.Context
	crash func(error)
}

// build makes an instance, and reports any problem to keys.
func (f *factory[T]) build(keys config.Section) (*instance[T], bool) {
	alive, end := context.WithCancelCause(context.Background())
	env := f.env
	env.Config = keys
	env.Crash = func(err error) {
		routine.LogPanic(f.log, err)
		f.metrics.Fail(err)
		end(err)
	}
	component, ok := f.spec.Build(&env)
	return &instance[T]{component, alive, env.Crash}, ok
}

// next returns an instance that was never opened.
func (f *factory[T]) next() (*instance[T], error) {
	if !f.used {
		f.used = true
		return f.checked, nil
	}
	report := config.NewReport()
	built, _ := f.build(f.env.Config.Reporting(report))
	return built, report.Err()
}

// open returns a new open instance. prepare, if given, sees it first.
func (f *factory[T]) open(prepare func(T)) (*instance[T], error) {
	next, err := f.next()
	if err == nil {
		err = f.guard(func() error {
			if prepare != nil {
				prepare(next.component)
			}
			return next.component.Open(context.Background())
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w", f.env.Config.FullKey(""), err)
	}
	f.stamp(time.Now().UnixMilli(), 0)
	f.log.Info("started", zap.String("type", f.Type))
	return next, nil
}

func (f *factory[T]) close(open *instance[T]) {
	result := make(chan error, 1)
	new(routine.Group).Go(func() { result <- f.guard(open.component.Close) })
	var err error
	select {
	case err = <-result:
	case <-time.After(closeTimeout):
		err = errors.New("it is still closing after " + closeTimeout.String())
	}
	if err != nil {
		f.metrics.Note(err)
		f.log.Error("did not stop cleanly", zap.Error(err))
	}
	f.stamp(int64(f.metrics.Value("StartTime")), time.Now().UnixMilli())
	f.log.Debug("stopped")
}

// sameKeys reports whether other configures the component alike, apart from the keys at or below except.
func (f *factory[T]) sameKeys(other *factory[T], except ...string) bool {
	return f.env.Config.Same(other.env.Config, except...)
}
