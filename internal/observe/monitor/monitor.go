// Package monitor serves an agent's metrics, health and status page. It never serves the contents of events.
package monitor

import (
	"fmt"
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

// metricOwner is the agent or a component, as the metrics name it.
type metricOwner struct {
	status.ID
	metrics *metrics.Set
}

func (m *Monitor) metricOwners() []metricOwner {
	topology := m.topology()
	all := []metricOwner{{status.ID{Kind: "AGENT", Name: topology.Agent, Type: "agent"}, m.own}}
	for _, c := range topology.Components {
		all = append(all, metricOwner{c.ID, c.Metrics})
	}
	return all
}
