package monitor

import (
	"fmt"
	"slices"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// overview is what the status page shows.
type overview struct {
	Agent      string          `json:"agent"`
	Version    string          `json:"version"`
	Phase      string          `json:"phase"`
	Started    time.Time       `json:"started"`
	Now        time.Time       `json:"now"`
	Reload     *reload         `json:"reload,omitempty"`
	Troubles   []string        `json:"troubles,omitempty"`
	Components []componentView `json:"components,omitempty"`
}

type componentView struct {
	Kind       status.Kind        `json:"kind"`
	Name       string             `json:"name"`
	Type       string             `json:"type"`
	State      status.State       `json:"state"`
	Channels   []string           `json:"channels,omitempty"`
	Group      string             `json:"group,omitempty"`
	DeadLetter string             `json:"deadLetter,omitempty"`
	Fault      *metrics.Fault     `json:"fault,omitempty"`
	Metrics    map[string]float64 `json:"metrics"`
}

func (m *Monitor) overview() overview {
	topology := m.topology()
	o := overview{
		Agent: topology.Agent, Version: m.version, Phase: Phase(m.phase.Load()).String(),
		Started: m.started, Now: time.Now(), Reload: m.lastReload.Load(),
	}
	for _, c := range topology.Components {
		next := componentView{c.Kind, c.Name, c.Type, c.State(), c.Channels, c.Group, c.DeadLetter, nil, map[string]float64{}}
		if fault := c.Metrics.LastFault(); fault != nil {
			next.Fault = &metrics.Fault{Message: topology.Secrets.Redact(fault.Message), At: fault.At}
		}
		for _, metric := range c.Metrics.All() {
			next.Metrics[metric.Name] = c.Metrics.Value(metric.Name)
		}
		o.Components = append(o.Components, next)
	}
	// Downstream comes first, since that is where the cause mostly is.
	for _, c := range slices.Backward(o.Components) {
		if trouble := c.trouble(o.Components); trouble != "" {
			o.Troubles = append(o.Troubles, trouble)
		}
	}
	if m.own.Failing() {
		o.Troubles = append(o.Troubles, "Agent "+o.Agent+": "+topology.Secrets.Redact(m.own.LastFault().Message)+".")
	}
	return o
}

func (c componentView) trouble(all []componentView) string {
	drains := func(sink componentView) bool { return sink.Kind == status.Sink && sink.Channels[0] == c.Name }
	switch {
	case c.Kind == status.Sink && c.State == status.Failing:
		return fmt.Sprintf("Sink %s cannot deliver.", c.Name)
	case c.Kind == status.Sink && c.State == status.Blocked:
		return fmt.Sprintf("Sink %s is waiting for its destination.", c.Name)
	case c.Kind == status.Channel && c.State == status.Failing:
		return fmt.Sprintf("Channel %s is failing.", c.Name)
	case c.Kind == status.Channel && c.Metrics["ChannelFillPercentage"] >= 90 && !slices.ContainsFunc(all, drains):
		return fmt.Sprintf("Channel %s is filling up, and no sink drains it.", c.Name)
	case c.Kind == status.Source && c.State == status.Failing:
		return fmt.Sprintf("Source %s is failing.", c.Name)
	case c.Kind == status.Source && c.State == status.Blocked:
		return fmt.Sprintf("Source %s is held up by a full channel.", c.Name)
	default:
		return ""
	}
}
