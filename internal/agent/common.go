package agent

import (
	"errors"

	"go.uber.org/zap"

	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
)

// common is what all the instances of a component share, through restarts and reloads.
type common struct {
	*status.Activity
	log *zap.Logger
}

func (c *common) stamp(start, stop int64) {
	c.Metrics.Gauge("StartTime", "When the component last started, in Unix milliseconds.").Store(start)
	c.Metrics.Gauge("StopTime", "When the component stopped, in Unix milliseconds, or 0 while it runs.").Store(stop)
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

func (c *common) name() string { return c.Name }
