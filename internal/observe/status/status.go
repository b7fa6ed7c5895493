// Package status is what an agent shows of its running topology. The agent fills it in, and the monitor and the control socket read it.
package status

import (
	"sync/atomic"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/redact"
	"flume-agent/internal/observe/tap"
)

// Topology is the running components. Its shape is fixed; their activity is live.
type Topology struct {
	Agent      string
	Components []Component
	Secrets    redact.Secrets
}

// Component is one source, channel or sink.
type Component struct {
	*Activity
	// Channels is those that a source feeds, or the one that a sink takes from.
	Channels []string
	// Group and DeadLetter are a sink's group and dead-letter channel, if it has them.
	Group, DeadLetter string
}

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

// MetricOwner is a component, or whatever else has metrics, as the metrics name it.
type MetricOwner struct {
	ID
	Metrics *metrics.Set
}

// Activity is what a component does, through all of its restarts and reloads.
type Activity struct {
	ID
	Metrics *metrics.Set
	// Tap is where a source's events pass after its interceptors, or a sink's once delivered.
	Tap tap.Point
	// WaitingSince is when the write, or the wait for room, that is under way began, in Unix nanoseconds.
	WaitingSince atomic.Int64
	// Done says that a source has nothing more to give.
	Done atomic.Bool
}

// State is what a component is doing, in a word.
type State string

// The states.
const (
	Running State = "running"
	// Failing says that the last attempt failed, and that the component keeps trying.
	Failing State = "failing"
	// Blocked is a source that waits for room, a sink in a write that takes long, or either with a Java plugin that is stuck.
	Blocked State = "blocked"
	// Finished is a source with nothing more to give.
	Finished State = "finished"
)

// State returns what the component is doing.
func (a *Activity) State() State {
	const long = 2 * time.Second
	switch since := a.WaitingSince.Load(); {
	case a.Metrics.Failing():
		return Failing
	case since != 0 && time.Since(time.Unix(0, since)) > long, a.Metrics.Value(metrics.StuckCallCount) > 0:
		return Blocked
	case a.Done.Load():
		return Finished
	default:
		return Running
	}
}
