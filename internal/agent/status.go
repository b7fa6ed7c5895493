package agent

import (
	"slices"
	"time"

	"flume-agent/internal/net/balance"
	"flume-agent/internal/observe/status"
)

// Status returns the running topology.
func (a *Agent) Status() *status.Topology { return a.status.Load() }

func topologyOf(plan *Plan) *status.Topology {
	t := &status.Topology{Agent: plan.Agent, Secrets: plan.Secrets, Warnings: plan.warnings, Applied: time.Now()}
	for _, s := range plan.sources {
		t.Components = append(t.Components, status.Component{Activity: s.Activity, Channels: s.env.Channels})
	}
	for _, c := range plan.channels {
		t.Components = append(t.Components, status.Component{Activity: c.Activity})
	}
	for _, s := range plan.sinks {
		group := plan.groups[slices.IndexFunc(plan.groups, func(g *groupPlan) bool { return slices.Contains(g.sinks, s.Name) })]
		sink := status.Component{Activity: s.Activity, Channels: []string{s.channel}, Group: group.name, DeadLetter: s.deadLetter}
		if group.policy == balance.Priority {
			for _, better := range findAll(plan.sinks, group.sinks[:slices.Index(group.sinks, s.Name)]) {
				sink.Preferred = append(sink.Preferred, better.Activity)
			}
		}
		t.Components = append(t.Components, sink)
	}
	return t
}

// markDraining shows the channels, and the sinks that take from them, as draining until the result is called.
func markDraining(channels []*channelUnit, sinks []*sinkUnit) (done func()) {
	set := func(draining bool) {
		for _, c := range channels {
			c.Draining.Store(draining)
		}
		for _, s := range sinks {
			s.Draining.Store(draining && slices.Contains(channels, s.from))
		}
	}
	set(true)
	return func() { set(false) }
}
