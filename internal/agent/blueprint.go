package agent

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/metrics"
	"flume-agent/internal/tap"
)

// Kind is the role of a component, as Flume's metrics spell it.
type Kind string

// The kinds.
const (
	Source  Kind = "SOURCE"
	Channel Kind = "CHANNEL"
	Sink    Kind = "SINK"
)

// ID identifies a component across reloads.
type ID struct {
	Kind       Kind
	Name, Type string
}

// station is the part of a component that outlives its instances.
type station struct {
	ID
	metrics *metrics.Set
	log     *zap.Logger
	tap     tap.Point
	// waitingSince is when the write, or the wait for room, that is under way began, in Unix nanoseconds.
	waitingSince atomic.Int64
	finished     atomic.Bool
}

// blueprint makes instances of one configured component.
type blueprint[T components.Lifecycle] struct {
	*station
	spec components.Spec[T]
	env  components.Env
	// checked is the instance that was built to check the config. It serves as the first.
	checked T
	used    bool
}

func (b *blueprint[T]) instance() (T, error) {
	if !b.used {
		b.used = true
		return b.checked, nil
	}
	report, env := config.NewReport(), b.env
	env.Config = env.Config.Reporting(report)
	instance, _ := b.spec.Build(&env)
	return instance, report.Err()
}

// open returns a new open instance. prepare, if given, sees it first.
func (b *blueprint[T]) open(prepare func(T)) (instance T, err error) {
	err = b.guard(func() error {
		if instance, err = b.instance(); err != nil {
			return err
		}
		if prepare != nil {
			prepare(instance)
		}
		return instance.Open(context.Background())
	})
	if err != nil {
		var none T
		return none, fmt.Errorf("%s cannot start: %w", b.env.Config.FullKey(""), err)
	}
	b.stamp(time.Now().UnixMilli(), 0)
	b.log.Info("started", zap.String("type", b.Type))
	return instance, nil
}

func (b *blueprint[T]) close(instance T) {
	if err := b.guard(instance.Close); err != nil {
		b.metrics.Note(err)
		b.log.Error("did not stop cleanly", zap.Error(err))
	}
	b.stamp(int64(b.metrics.Value("StartTime")), time.Now().UnixMilli())
	b.log.Debug("stopped")
}

func (s *station) stamp(start, stop int64) {
	s.metrics.Gauge("StartTime", "When the component last started, in Unix milliseconds.").Store(start)
	s.metrics.Gauge("StopTime", "When the component stopped, in Unix milliseconds, or 0 while it runs.").Store(stop)
}

// sameKeys reports whether other configures the component alike.
func (b *blueprint[T]) sameKeys(other *blueprint[T]) bool {
	return b.env.Config.Same(other.env.Config)
}

// panicError is a panic in a component, which costs that instance and nothing more.
type panicError struct{ value string }

func (e panicError) Error() string { return "panic: " + e.value }

func (s *station) guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{fmt.Sprint(value)}
			s.log.Error("panicked", zap.Error(err), zap.ByteString("stack", debug.Stack()))
		}
	}()
	return call()
}
