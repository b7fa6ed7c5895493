// Package monitor serves an agent's metrics, health and status page. It never serves the contents of events.
package monitor

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// Phase is where the process is in its life.
type Phase int32

// The phases.
const (
	Starting Phase = iota
	Running
	Stopping
)

func (p Phase) String() string { return [...]string{"starting", "running", "stopping"}[p] }

// Monitor is what can be seen of an agent from outside.
type Monitor struct {
	// Others, if it is set before Serve, gives the metrics that belong to no component.
	Others func() []status.MetricOwner

	topology func() *status.Topology
	version  string
	started  time.Time
	phase    atomic.Int32

	// own is the metrics of the agent as a whole.
	own                           *metrics.Set
	succeeded, failed, lastFailed *atomic.Int64
	lastReload                    atomic.Pointer[reload]
}

type reload struct {
	At    time.Time `json:"at"`
	Error string    `json:"error,omitempty"`
}

// New returns the monitor of an agent that is starting. own is the agent's metrics.
func New(topology func() *status.Topology, own *metrics.Set, version string) *Monitor {
	m := &Monitor{
		topology: topology, version: version, started: time.Now(), own: own,
		succeeded:  own.Counter("ReloadSuccessCount", "Reloads that took effect."),
		failed:     own.Counter("ReloadFailCount", "Reloads that left the previous configuration running."),
		lastFailed: own.Gauge("LastReloadFailed", "1 while the configuration that runs is not the one that is saved."),
	}
	own.Gauge("StartTime", "When the agent started, in Unix milliseconds.").Store(m.started.UnixMilli())
	return m
}

// SetPhase records a step in the process's life.
func (m *Monitor) SetPhase(p Phase) { m.phase.Store(int32(p)) }

// Reloaded records the result of a reload. err must hold no secret.
func (m *Monitor) Reloaded(err error) {
	result := reload{At: time.Now()}
	if err == nil {
		m.lastFailed.Store(0)
		m.succeeded.Add(1)
	} else {
		result.Error = err.Error()
		m.lastFailed.Store(1)
		m.failed.Add(1)
	}
	m.lastReload.Store(&result)
}

// Probe asks every channel for its size, and so does not return if one is deadlocked.
func (m *Monitor) Probe() {
	for _, c := range m.topology().Components {
		c.Metrics.Value("ChannelSize")
	}
}

// readiness returns why clients should be sent elsewhere, or nil. A sink in
// trouble is no reason: riding that out is what channels are for.
func (m *Monitor) readiness() error {
	if phase := Phase(m.phase.Load()); phase != Running {
		return fmt.Errorf("the agent is %s", phase)
	}
	for _, c := range m.topology().Components {
		if c.Kind == status.Source && c.State() == status.Failing {
			return fmt.Errorf("source %s is failing", c.Name)
		}
	}
	return nil
}

func (m *Monitor) metricOwners() []status.MetricOwner {
	topology := m.topology()
	all := []status.MetricOwner{{ID: status.ID{Kind: "AGENT", Name: topology.Agent, Type: "agent"}, Metrics: m.own}}
	for _, c := range topology.Components {
		all = append(all, status.MetricOwner{ID: c.ID, Metrics: c.Metrics})
	}
	if m.Others == nil {
		return all
	}
	known := len(all)
	for _, other := range m.Others() {
		if !slices.ContainsFunc(all[:known], func(o status.MetricOwner) bool { return o.Kind == other.Kind && o.Name == other.Name }) {
			all = append(all, other)
		}
	}
	return all
}
