package agent

import (
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/balance"
	"flume-agent/internal/observe/secret"
	"flume-agent/internal/store/queue"
)

// Plan is a configuration that has been checked, with every component built and none opened.
type Plan struct {
	// Agent is the agent's name.
	Agent string
	// Secrets is what config filters supplied.
	Secrets secret.List

	warnings []string
	sources  []*sourcePlan
	channels []*channelPlan
	sinks    []*sinkPlan
	groups   []*groupPlan
	// depths says, for each channel, how many dead-letter steps lead to it at the most.
	depths map[string]int
}

type channelPlan struct {
	*factory[queue.Channel]
	// fed and drained say whether this agent has anything that puts into the channel, and takes from it.
	fed, drained bool
}

type sourcePlan struct {
	*factory[flume.Source]
	interceptors []*interceptorPlan
	selector     *factory[flume.Selector]
	routes       []flume.Route
	// channels is in the order in which room is reserved.
	channels []string
}

// sameSettings reports whether other is the same source, whatever its name and pipeline.
func (s *sourcePlan) sameSettings(other *sourcePlan) bool {
	return s.sameKeys(other.factory, "channels", "interceptors", "selector")
}

// requires reports whether some route has the channel as a required one.
func (s *sourcePlan) requires(channel string) bool {
	return slices.ContainsFunc(s.routes, func(r flume.Route) bool { return slices.Contains(r.Required, channel) })
}

// offers reports whether some route has the channel as an optional one only.
func (s *sourcePlan) offers(channel string) bool {
	return slices.ContainsFunc(s.routes, func(r flume.Route) bool {
		return slices.Contains(r.Optional, channel) && !slices.Contains(r.Required, channel)
	})
}

type sinkPlan struct {
	*factory[flume.Sink]
	channel, deadLetter string
	batching            flume.Batching
	rates               rateOptions
}

// sameSettings reports whether other is the same sink, whatever its name and channels.
func (s *sinkPlan) sameSettings(other *sinkPlan) bool {
	return s.sameKeys(other.factory, "channel", "deadLetterChannel")
}

// groupPlan is the sinks that share out one channel's events. A sink in no group is a group of one.
type groupPlan struct {
	name string
	// sinks is in order of preference.
	sinks      []string
	policy     balance.Policy
	maxPenalty time.Duration
}

func (g *groupPlan) equal(other *groupPlan) bool {
	return g.name == other.name && g.policy == other.policy && g.maxPenalty == other.maxPenalty && slices.Equal(g.sinks, other.sinks)
}
