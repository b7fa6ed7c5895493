package agent

import (
	"slices"
	"time"

	"flume-agent/internal/config"
	"flume-agent/internal/metrics"
	"flume-agent/internal/tap"
)

// Status is the running topology, for monitoring. Its shape is fixed; its metrics are live.
type Status struct {
	Agent      string
	Components []Component
	Secrets    config.Secrets
}

// Component is one source, channel or sink.
type Component struct {
	*common
	// Channels is those that a source feeds, or the one that a sink takes from.
	Channels []string
	// Group and DeadLetter are a sink's group and dead-letter channel, if it has them.
	Group, DeadLetter string
}

// Status returns the running topology.
func (a *Agent) Status() *Status { return a.status.Load() }

func statusOf(plan *Plan) *Status {
	status := &Status{Agent: plan.Agent, Secrets: plan.Secrets}
	for _, s := range plan.sources {
		status.Components = append(status.Components, Component{common: s.common, Channels: s.env.Channels})
	}
	for _, c := range plan.channels {
		status.Components = append(status.Components, Component{common: c.common})
	}
	for _, s := range plan.sinks {
		group := plan.groups[slices.IndexFunc(plan.groups, func(g *groupPlan) bool { return slices.Contains(g.sinks, s.Name) })]
		status.Components = append(status.Components, Component{s.common, []string{s.channel}, group.name, s.deadLetter})
	}
	return status
}

// Metrics returns the component's metrics.
func (c Component) Metrics() *metrics.Set { return c.metrics }

// Tap returns where a source's events pass after its interceptors, or a sink's once delivered.
func (c Component) Tap() *tap.Point { return &c.tap }

// State is what a component is doing, in a word.
type State string

// The states.
const (
	Running State = "running"
	// Failing says that the last attempt failed, and that the component keeps trying.
	Failing State = "failing"
	// Blocked is a source that waits for room, or a sink in a write that takes long.
	Blocked State = "blocked"
	// Finished is a source with nothing more to give.
	Finished State = "finished"
)

// State returns what the component is doing.
func (c Component) State() State {
	const long = 2 * time.Second
	switch since := c.waitingSince.Load(); {
	case c.metrics.Failing():
		return Failing
	case since != 0 && time.Since(time.Unix(0, since)) > long:
		return Blocked
	case c.finished.Load():
		return Finished
	default:
		return Running
	}
}
