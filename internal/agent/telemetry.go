package agent

import (
	"errors"

	"go.uber.org/zap"

	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
)

// telemetry is a component's name, state, metrics and log. All its instances share it, through restarts and reloads.
type telemetry struct {
	*status.Activity
	log *zap.Logger
}

func (t *telemetry) setTimes(start, stop int64) {
	t.Metrics.Gauge("StartTime", "When the component last started, in Unix milliseconds.").Store(start)
	t.Metrics.Gauge("StopTime", "When the component stopped, in Unix milliseconds, or 0 while it runs.").Store(stop)
}

// guard calls into the component, and turns a panic into an error.
func (t *telemetry) guard(call func() error) error {
	err := routine.Guard(call)
	routine.LogPanic(t.log, err)
	return err
}

func isPanic(err error) bool {
	_, ok := errors.AsType[*routine.Panic](err)
	return ok
}

func (t *telemetry) name() string { return t.Name }
