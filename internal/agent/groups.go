package agent

import (
	"cmp"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/net/balance"
)

// GroupPolicy is how a sink group shares out its work.
type GroupPolicy struct {
	order      balance.Policy
	maxPenalty time.Duration
	priorities map[string]int
}

// SinkProcessors is the types of a sink group's processor.
var SinkProcessors = []flume.Type{
	flume.Define(flume.Info{
		Name:    "default",
		Aliases: []string{"org.apache.flume.sink.DefaultSinkProcessor"},
		Help:    "One sink, as if it were in no group.",
	}, func(struct{}, *flume.Env) (GroupPolicy, error) { return GroupPolicy{}, nil }),

	flume.Define(flume.Info{
		Name:    "failover",
		Aliases: []string{"org.apache.flume.sink.FailoverSinkProcessor"},
		Help:    "Sends to the working sink of highest priority, and returns to a better one when it works again.",
	}, func(o failoverOptions, _ *flume.Env) (GroupPolicy, error) {
		return GroupPolicy{balance.Priority, o.MaxPenalty, o.Priorities}, nil
	}),

	flume.Define(flume.Info{
		Name:    "load_balance",
		Aliases: []string{"org.apache.flume.sink.LoadBalancingSinkProcessor"},
		Help:    "Spreads batches over the sinks, which work at the same time.",
	}, func(o loadBalanceOptions, _ *flume.Env) (GroupPolicy, error) {
		if !o.Backoff {
			o.MaxTimeOut = 0
		}
		return GroupPolicy{order: o.Selector, maxPenalty: o.MaxTimeOut}, nil
	}),
}

type failoverOptions struct {
	Priorities map[string]int `key:"priority.*" min:"-2147483648" help:"A sink's priority; the highest is preferred. Sinks without one follow in the order listed."`
	MaxPenalty time.Duration  `key:"maxpenalty" default:"30000" unit:"ms" help:"The longest that a failed sink is left alone."`
}

type loadBalanceOptions struct {
	Selector   balance.Policy `key:"selector" default:"round_robin" help:"The order of the sinks: round_robin or random."`
	Backoff    bool           `key:"backoff" default:"false" help:"Leave a failed sink alone for a time that doubles with each failure."`
	MaxTimeOut time.Duration  `key:"selector.maxTimeOut" default:"30000" unit:"ms" help:"The longest that a failed sink is left alone."`
}

// buildGroups gives every sink a group.
func (b *builder) buildGroups(sinks []sinkWiring) {
	groupOf := map[string]string{}
	for _, keys := range b.root.Members("sinkgroups") {
		members := b.groupMembers(keys, sinks, groupOf)
		if policy, ok := buildPlain[GroupPolicy](b, keys.Sub("processor"), "default"); ok {
			b.addGroup(keys, members, policy)
		}
	}
	for _, s := range sinks {
		if groupOf[s.name()] == "" {
			b.plan.groups = append(b.plan.groups, &groupPlan{sinks: []string{s.name()}, policy: balance.Priority})
		}
	}
}

func (b *builder) groupMembers(keys config.Section, sinks []sinkWiring, groupOf map[string]string) []sinkWiring {
	if !keys.Has("sinks") {
		keys.Errorf("sinks", "is required and not set")
	}
	var members []sinkWiring
	for _, name := range keys.Names("sinks") {
		switch i := slices.Index(names(sinks), name); {
		case i < 0 && keys.InComment("sinks", name):
		case i < 0 && slices.Contains(b.root.Names("sinks"), name):
			keys.Warnf("sinks", "%s does not run, so the group goes without it", name)
		case i < 0:
			keys.Warnf("sinks", "%s is not a sink of this agent, and is left out%s", name, config.NameHint(name, names(sinks)))
		case groupOf[name] != "":
			keys.Errorf("sinks", "%s is already in the group %s", name, groupOf[name])
		default:
			groupOf[name] = keys.Name()
			members = append(members, sinks[i])
		}
	}
	return members
}

// addGroup plans one group for each channel that the members take from: an
// event cannot fail over to a sink of another channel.
func (b *builder) addGroup(keys config.Section, members []sinkWiring, policy GroupPolicy) {
	if policy.order == "" && len(members) > 1 {
		keys.Errorf("processor.type", "a group of several sinks needs failover or load_balance")
	}
	rank := map[string]int{}
	for i, s := range members {
		rank[s.name()] = -1 - i
	}
	for name, priority := range policy.priorities {
		if _, ok := rank[name]; !ok {
			keys.Warnf("processor.priority."+name, "%s is not in this group", name)
		}
		rank[name] = priority
	}
	slices.SortStableFunc(members, func(a, b sinkWiring) int { return cmp.Compare(rank[b.name()], rank[a.name()]) })

	byChannel := map[string]*groupPlan{}
	for _, s := range members {
		if byChannel[s.channel] == nil {
			byChannel[s.channel] = &groupPlan{
				name: keys.Name(), policy: cmp.Or(policy.order, balance.Priority), maxPenalty: policy.maxPenalty,
			}
			b.plan.groups = append(b.plan.groups, byChannel[s.channel])
		}
		byChannel[s.channel].sinks = append(byChannel[s.channel].sinks, s.name())
	}
	if len(byChannel) > 1 {
		keys.Warnf("sinks", "these sinks take from different channels; each stands in only for those on its own")
	}
}
