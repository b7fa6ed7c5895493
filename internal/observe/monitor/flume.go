package monitor

import (
	"strconv"
	"strings"
)

// flumeMetrics returns what Flume serves at /metrics: for each component, every value as a
// string. A metric with labels is its sum, and each point is under Name.label.label too.
func (m *Monitor) flumeMetrics() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, s := range m.exports() {
		values := map[string]string{"Type": string(s.Kind)}
		if s.state != "" {
			values["State"] = string(s.state)
		}
		for _, metric := range s.metrics {
			sum := 0.0
			for _, point := range metric.Read() {
				sum += point.Value
				if len(point.Labels) > 0 {
					values[metric.Name+"."+strings.Join(point.Labels, ".")] = asFlume(metric.Name, point.Value)
				}
			}
			values[metric.Name] = asFlume(metric.Name, sum)
		}
		all[string(s.Kind)+"."+s.Name] = values
	}
	return all
}

// asFlume writes a value as Java does for the type that Flume gives it.
func asFlume(name string, value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	switch name {
	case "ChannelFillPercentage":
		if !strings.Contains(text, ".") {
			text += ".0"
		}
	case "Open":
		text = strconv.FormatBool(value != 0)
	}
	return text
}
