// Package monitor serves an agent's metrics, health and status page. It never serves the contents of events.
package monitor

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
)

// Monitor is what can be seen of an agent from outside.
type Monitor struct {
	// Others, if it is set before Serve, gives the metrics that belong to no component.
	Others func() []status.MetricOwner

	topology func() *status.Topology

	succeeded, failed, lastFailed *atomic.Int64

	mu      sync.Mutex
	process overview.Process
}

// New returns the monitor of an agent that is starting. own is the agent's metrics.
func New(topology func() *status.Topology, own *metrics.Set, version string, configFiles ...string) *Monitor {
	m := &Monitor{
		topology: topology, process: overview.Process{Version: version, Files: configFiles, Started: time.Now(), Phase: overview.Starting, Metrics: own},
		succeeded:  own.Counter("ReloadSuccessCount", "Reloads that took effect."),
		failed:     own.Counter("ReloadFailCount", "Reloads that left the previous configuration running."),
		lastFailed: own.Gauge("LastReloadFailed", "1 while the configuration that runs is not the one that is saved."),
	}
	own.Gauge("StartTime", "When the agent started, in Unix milliseconds.").Store(m.process.Started.UnixMilli())
	own.SumLosses()
	return m
}

// Record samples the components until stop is called, which gives their states a start and their rates a past.
func (m *Monitor) Record(onPanic func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	recording := routine.Group{OnPanic: onPanic}
	recording.Go(func() {
		for more := true; more; more = routine.Sleep(ctx, status.Interval) {
			for _, c := range m.topology().Components {
				c.Record()
			}
		}
	})
	return cancel // It does not wait, since a deadlocked channel would hold up the exit.
}

// Report judges the agent as it is now.
func (m *Monitor) Report() overview.Report { return overview.Judge(m.current(), m.topology()) }

func (m *Monitor) current() overview.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process
}

// SetPhase records a step in the process's life.
func (m *Monitor) SetPhase(phase overview.Phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.process.Phase, m.process.PhaseSince = phase, time.Now()
}

// Reloading records that a reload has begun.
func (m *Monitor) Reloading() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.process.Reloading = time.Now()
}

// Reloaded records the result of a reload. err must hold no secret.
func (m *Monitor) Reloaded(err error) {
	result := &overview.Reload{At: time.Now()}
	if err == nil {
		m.lastFailed.Store(0)
		m.succeeded.Add(1)
	} else {
		result.Error = err.Error()
		m.lastFailed.Store(1)
		m.failed.Add(1)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.process.Reload, m.process.Reloading = result, time.Time{}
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
	if phase := m.current().Phase; phase != overview.Running {
		return fmt.Errorf("the agent is %s", phase)
	}
	for _, c := range m.topology().Components {
		if c.Kind == status.Source && c.Metrics.Failing() {
			return fmt.Errorf("source %s is failing", c.Name)
		}
	}
	return nil
}
