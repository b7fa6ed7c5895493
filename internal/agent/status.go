package agent

import (
	"slices"

	"flume-agent/internal/observe/status"
)

// Status returns the running topology.
func (a *Agent) Status() *status.Topology { return a.status.Load() }

func topologyOf(plan *Plan) *status.Topology {
	t := &status.Topology{Agent: plan.Agent, Secrets: plan.Secrets}
	for _, s := range plan.sources {
		t.Components = append(t.Components, status.Component{Activity: s.Activity, Channels: s.env.Channels})
	}
	for _, c := range plan.channels {
		t.Components = append(t.Components, status.Component{Activity: c.Activity})
	}
	for _, s := range plan.sinks {
		group := plan.groups[slices.IndexFunc(plan.groups, func(g *groupPlan) bool { return slices.Contains(g.sinks, s.Name) })]
		t.Components = append(t.Components, status.Component{Activity: s.Activity, Channels: []string{s.channel}, Group: group.name, DeadLetter: s.deadLetter})
	}
	return t
}
