package monitor

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"flume-agent/flume"
	"flume-agent/internal/observe/status"
)

func (m *Monitor) prometheusHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{m, regexp.MustCompile(`([a-z0-9])([A-Z])`)},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true})
}

type collector struct {
	monitor  *Monitor
	wordEdge *regexp.Regexp
}

// Describe describes nothing, since a reload changes which metrics there are.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	// Types may word the help of one metric differently, and Prometheus allows only one wording.
	helps := map[string]string{}
	for _, s := range c.monitor.exports() {
		if s.state != "" {
			s.metrics = append(s.metrics, stateSet(s.state))
		}
		for _, metric := range s.metrics {
			name, kind := c.name(s.ID, metric)
			if helps[name] == "" {
				helps[name] = metric.Help
			}
			description := prometheus.NewDesc(name, helps[name], slices.Concat([]string{"component", "type"}, metric.Labels), nil)
			for _, point := range metric.Read() {
				sample, err := prometheus.NewConstMetric(description, kind, point.Value, slices.Concat([]string{s.Name, s.Type}, point.Labels)...)
				if err != nil {
					sample = prometheus.NewInvalidMetric(description, err)
				}
				out <- sample
			}
		}
	}
}

// stateSet has a point for every state, so that a change of state ends no series.
func stateSet(current status.State) flume.Metric {
	return flume.Metric{Name: "State", Help: "1 for the state that the component is in.", Labels: []string{"state"}, Read: func() (points []flume.Point) {
		for _, state := range status.States {
			point := flume.Point{Labels: []string{string(state)}}
			if state == current {
				point.Value = 1
			}
			points = append(points, point)
		}
		return points
	}}
}

// name turns a sink's EventDrainSuccessCount into flume_sink_event_drain_success_total.
func (c collector) name(s status.ID, metric flume.Metric) (string, prometheus.ValueType) {
	kind := strings.ToLower(string(s.Kind)) + "_"
	name := "flume_" + kind + strings.TrimPrefix(strings.ToLower(c.wordEdge.ReplaceAllString(metric.Name, "${1}_${2}")), kind)
	name = strings.TrimSuffix(name, "_count")
	if metric.Counter {
		return name + "_total", prometheus.CounterValue
	}
	return name, prometheus.GaugeValue
}
