// Package status is what an agent shows of its running topology. The agent fills it in, and the monitor and the control socket read it.
package status

import (
	"sync/atomic"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/secret"
	"flume-agent/internal/observe/tap"
)

// Topology is the running components. Its shape is fixed; their activity is live.
type Topology struct {
	Agent      string
	Components []Component
	Secrets    secret.List
	// Warnings is what check would say of the config that runs.
	Warnings []string
	Applied  time.Time
}

// Component is one source, channel or sink.
type Component struct {
	*Activity
	// Channels is those that a source feeds, or the one that a sink takes from.
	Channels []string
	// Group and DeadLetter are a sink's group and dead-letter channel, if it has them.
	Group, DeadLetter string
	// Preferred is the sinks that come before this one in a failover group.
	Preferred []*Activity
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

// Owner returns the name under which the component's losses are kept.
func (id ID) Owner() metrics.Owner { return metrics.Owner{Kind: string(id.Kind), Name: id.Name} }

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
	// Wait is a source's or channel's waits for room, or a sink's writes.
	Wait Wait
	// Done says that a source has nothing more to give, and Draining that a channel or sink is to close once it has delivered what it can.
	Done, Draining atomic.Bool
	// Durable and Shared are a channel's traits of those names.
	Durable, Shared atomic.Bool

	history history
}
