package monitor

import (
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// exported is the metrics of one owner, as both formats serve them.
type exported struct {
	status.ID
	metrics []flume.Metric
	// state is empty unless the owner is a component.
	state status.State
}

func export(id status.ID, set *metrics.Set) exported {
	return exported{ID: id, metrics: slices.DeleteFunc(set.All(), func(m flume.Metric) bool { return m.PageOnly })}
}

func (m *Monitor) exports() []exported {
	topology := m.topology()
	all := []exported{export(status.ID{Kind: "AGENT", Name: topology.Agent, Type: "agent"}, m.current().Metrics)}
	for _, c := range topology.Components {
		state, since := c.StateSince()
		e := export(c.ID, c.Metrics)
		e.state, e.metrics = state, append(e.metrics, flume.Metric{
			Name: "StateSince", Help: "When the component came into its present state, in Unix milliseconds.",
			Read: func() []flume.Point { return []flume.Point{{Value: float64(since.UnixMilli())}} },
		})
		all = append(all, e)
	}
	if m.Others == nil {
		return all
	}
	known := len(all)
	for _, other := range m.Others() {
		if !slices.ContainsFunc(all[:known], func(e exported) bool { return e.Kind == other.Kind && e.Name == other.Name }) {
			all = append(all, export(other.ID, other.Metrics))
		}
	}
	return all
}
