package agent

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/routine"
)

// Sweep finishes what sinks left behind that are no longer configured, until ctx ends or nothing more can come. It is
// given the state folders of the sinks that run, and the file channels. Calls do not overlap.
type Sweep func(ctx context.Context, env *flume.Env, sinks []string, channels []flume.Queue)

// startSweep follows a plan's start, by when each sink has taken what is its own.
func (a *Agent) startSweep() {
	o := a.options
	if o.Sweep == nil {
		return
	}
	var sinks []string
	var channels []flume.Queue
	for _, s := range a.sinks {
		sinks = append(sinks, s.checked.env.StatePaths...)
	}
	for _, log := range logsOf(a.channels) {
		channels = append(channels, &sinkQueue{Log: log})
	}
	env := &flume.Env{Agent: a.plan.Agent, System: o.System, Log: logging.Throttle(o.Log), Metrics: a.metrics, Crash: a.background.OnPanic}
	a.stopSweep = routine.Background(env.Crash, func(ctx context.Context) { o.Sweep(ctx, env, sinks, channels) })
}
