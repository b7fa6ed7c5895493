package jvm

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

const counterHelp = "Kept by a Java plugin."

// maxGroups bounds the memory for a plugin that registers counters without end.
const maxGroups = 10_000

// counterTable turns the counters that plugins keep into metrics. A group
// that has the kind and name of a Java source or sink joins that component's.
type counterTable struct {
	mu     sync.Mutex
	owners map[status.ID]flume.Metrics
	groups map[status.ID]*counterGroup
	jvm    *metrics.Set
}

// counterGroup is one of Flume's MonitoredCounterGroups.
type counterGroup struct {
	// own is its metrics while it has no owner.
	own  *metrics.Set
	last map[string]float64
	// totals is the standard counters, which go on through restarts.
	totals map[string]float64
}

func (t *counterTable) claim(d *Definition) {
	kind, ok := map[Kind]status.Kind{Source: status.Source, Sink: status.Sink}[d.Kind]
	if ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.owners[status.ID{Kind: kind, Name: d.Name, Type: "java"}] = d.Metrics
	}
}

// started notes a new JVM.
func (t *counterTable) started() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jvm == nil {
		t.jvm, t.owners, t.groups = metrics.NewSet(), map[status.ID]flume.Metrics{}, map[status.ID]*counterGroup{}
	}
	t.jvm.Counter("StartCount", "Times that a JVM was started.").Add(1)
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z]\w*$`) })

func (t *counterTable) update(f *Frame) {
	reported := map[status.ID]map[string]float64{}
	for f.Len() > 0 {
		id := status.ID{Kind: status.Kind(strings.ToUpper(f.Text())), Name: f.Text(), Type: "java"}
		name, value := f.Text(), math.Float64frombits(uint64(f.Long()))
		if !plainName().MatchString(string(id.Kind)) || !plainName().MatchString(name) {
			continue
		}
		if reported[id] == nil {
			reported[id] = map[string]float64{}
		}
		reported[id][name] = value
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, values := range reported {
		if t.groups[id] == nil && t.jvm != nil && len(t.groups) < maxGroups {
			t.groups[id] = &counterGroup{own: metrics.NewSet(), totals: map[string]float64{}}
		}
		if g := t.groups[id]; g != nil {
			g.update(values, t.owners[id])
		}
	}
}

func (g *counterGroup) update(values map[string]float64, owner flume.Metrics) {
	if values["StartTime"] != g.last["StartTime"] {
		g.last = nil // A new instance counts from 0.
	}
	for name, value := range values {
		switch {
		case owner == nil:
			g.own.GaugeFunc(name, counterHelp, func() float64 { return value })
		case slices.Contains(keptByAgent, name):
		case slices.Contains(standardCounters, name):
			g.totals[name] += max(value-g.last[name], 0)
			// Few plugins keep them all, so ours stands until the plugin's has moved.
			if total := g.totals[name]; total > 0 {
				owner.Observe(flume.Metric{Name: name, Help: counterHelp, Counter: true, Read: func() []flume.Point { return []flume.Point{{Value: total}} }})
			}
		default:
			owner.GaugeFunc(name, counterHelp, func() float64 { return value })
		}
	}
	g.last = values
}

var (
	// keptByAgent is what the agent knows exactly, even when the JVM dies.
	keptByAgent = []string{
		"StartTime", "StopTime", "EventAcceptedCount", "EventDrainSuccessCount", "ChannelWriteFail", "EventWriteFail", "ChannelReadFail",
	}
	// standardCounters is the others of Flume's SourceCounter and SinkCounter that never fall.
	standardCounters = []string{
		"EventReceivedCount", "AppendReceivedCount", "AppendAcceptedCount", "AppendBatchReceivedCount", "AppendBatchAcceptedCount",
		"EventReadFail", "GenericProcessingFail", "EventDrainAttemptCount", "BatchCompleteCount", "BatchUnderflowCount", "BatchEmptyCount",
		"ConnectionCreatedCount", "ConnectionClosedCount", "ConnectionFailedCount",
	}
)

// Metrics returns the JVM's own, and the groups of counters that belong to no component. It is empty until a JVM has run.
func (h *Host) Metrics() (all []status.MetricOwner) {
	t := &h.counters
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jvm == nil {
		return nil
	}
	for id, g := range t.groups {
		if t.owners[id] == nil {
			all = append(all, status.MetricOwner{ID: id, Metrics: g.own})
		}
	}
	return append(all, status.MetricOwner{ID: status.ID{Kind: "JAVA", Name: "jvm", Type: "java"}, Metrics: t.jvm})
}
