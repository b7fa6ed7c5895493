package agent

import (
	"errors"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/internal/metrics"
	"flume-agent/internal/routine"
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

// common is what all the instances of a component share, through restarts and reloads.
type common struct {
	ID
	metrics *metrics.Set
	log     *zap.Logger
	tap     tap.Point
	// waitingSince is when the write, or the wait for room, that is under way began, in Unix nanoseconds.
	waitingSince atomic.Int64
	finished     atomic.Bool
}

func (c *common) stamp(start, stop int64) {
	c.metrics.Gauge("StartTime", "When the component last started, in Unix milliseconds.").Store(start)
	c.metrics.Gauge("StopTime", "When the component stopped, in Unix milliseconds, or 0 while it runs.").Store(stop)
}

// guard calls into the component, and turns a panic into an error.
func (c *common) guard(call func() error) error {
	err := routine.Guard(call)
	routine.LogPanic(c.log, err)
	return err
}

func isPanic(err error) bool {
	_, ok := errors.AsType[*routine.Panic](err)
	return ok
}
