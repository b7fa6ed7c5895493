package jvm

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/testing/expect"
)

func TestAPluginsCountersJoinItsComponents(t *testing.T) {
	host, sink := NewHost(), metrics.NewSet()
	if all := host.Metrics(); all != nil {
		t.Errorf("with no JVM there are the metrics %v", all)
	}
	host.counters.started()
	host.counters.claim(&Definition{Kind: Sink, Name: "k1", Metrics: sink})
	ours := metrics.SinkOf(sink)
	ours.DrainSuccess.Store(50)
	ours.BatchEmpty.Store(6)
	report := func(kind, component string, values map[string]float64) {
		m := NewMessage()
		for name, value := range values {
			m.Text(kind).Text(component).Text(name).Long(int64(math.Float64bits(value)))
		}
		host.counters.update(received(t, m))
	}

	report("sink", "k1", map[string]float64{"StartTime": 1, "ConnectionCreatedCount": 3, "RowCount": 9})
	// The plugin has been restarted, and counts from 0.
	report("sink", "k1", map[string]float64{
		"StartTime": 2, "ConnectionCreatedCount": 1, "RowCount": 2, "EventDrainSuccessCount": 1, "BatchEmptyCount": 0, "not a name": 1,
	})
	for name, want := range map[string]float64{
		"ConnectionCreatedCount": 4, "RowCount": 2, "EventDrainSuccessCount": 50, "BatchEmptyCount": 6, "not a name": 0,
	} {
		if got := sink.Value(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}

	report("interceptor", "tidy", map[string]float64{"RepeatCount": 7})
	var others []string
	for _, owner := range host.Metrics() {
		others = append(others, fmt.Sprint(owner.Kind, ".", owner.Name, " ", owner.Metrics.Value("RepeatCount")+owner.Metrics.Value("StartCount")))
	}
	expect.Equal(t, slices.Sorted(slices.Values(others)), "INTERCEPTOR.tidy 7", "JAVA.jvm 1")
}
