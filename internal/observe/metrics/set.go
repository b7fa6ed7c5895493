// Package metrics holds the counters, gauges and health of each component,
// under Flume's names. Package monitor serves them.
package metrics

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"flume-agent/flume"
)

// Set is the metrics of one component. It outlives restarts and reloads.
type Set struct {
	Health
	losses lossTotals
	// parent also counts this set's losses, and outlives it.
	parent *Set
	owner  Owner

	mu     sync.Mutex
	values map[string]*atomic.Int64
	series map[string]flume.Metric
}

// NewSet returns an empty set.
func NewSet() *Set {
	s := &Set{values: map[string]*atomic.Int64{}, series: map[string]flume.Metric{}}
	s.Observe(s.lossesByReason("EventLossCount", "Events lost, by reason.", func(l flume.Loss) int64 { return l.Events }))
	s.Observe(s.lossesByReason("ByteLossCount", "Bytes of input lost before they became events, by reason.", func(l flume.Loss) int64 { return l.Bytes }))
	return s
}

// Child returns an empty set whose losses s counts too.
func (s *Set) Child(owner Owner) *Set {
	child := NewSet()
	child.parent, child.owner = s, owner
	return child
}

// Counter returns the counter of that name, making it on first use. Names are
// in Flume's style, such as EventDropCount.
func (s *Set) Counter(name, help string) *atomic.Int64 {
	return s.value(flume.Metric{Name: name, Help: help, Counter: true})
}

// Gauge is like Counter, for a value that also falls.
func (s *Set) Gauge(name, help string) *atomic.Int64 {
	return s.value(flume.Metric{Name: name, Help: help})
}

func (s *Set) value(m flume.Metric) *atomic.Int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, ok := s.values[m.Name]
	if !ok {
		v = new(atomic.Int64)
		m.Read = func() []flume.Point { return []flume.Point{{Value: float64(v.Load())}} }
		s.values[m.Name], s.series[m.Name] = v, m
	}
	return v
}

// Observe adds a metric that is computed when read, replacing any of that name.
// Call it when the component opens: one that is only built may never run.
func (s *Set) Observe(m flume.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.series[m.Name] = m
}

// GaugeFunc observes a single value.
func (s *Set) GaugeFunc(name, help string, read func() float64) {
	s.Observe(flume.Metric{Name: name, Help: help, Read: func() []flume.Point { return []flume.Point{{Value: read()}} }})
}

// All returns the metrics in order of name.
func (s *Set) All() []flume.Metric {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]flume.Metric, 0, len(s.series))
	for _, name := range slices.Sorted(maps.Keys(s.series)) {
		all = append(all, s.series[name])
	}
	return all
}

// Points returns a metric's points, or none if there is no such metric.
func (s *Set) Points(name string) []flume.Point {
	s.mu.Lock()
	m, ok := s.series[name]
	s.mu.Unlock()
	if !ok {
		return nil
	}
	return m.Read()
}

// Value returns the sum of a metric's points, or 0 if there is no such metric.
func (s *Set) Value(name string) float64 { return Sum(s.Points(name)) }

// Sum adds up the values of points.
func Sum(points []flume.Point) (sum float64) {
	for _, p := range points {
		sum += p.Value
	}
	return sum
}
