package agent

import (
	"cmp"
	"errors"
	"slices"

	"go.uber.org/zap"
)

// newcomers is the components that a plan adds, open and not yet running.
type newcomers struct {
	channels []*channelUnit
	sinks    []*sinkUnit
	sources  []*sourceUnit
}

// open opens, downstream first, all that plan has and the agent lacks. If any fails, none is left open.
func (a *Agent) open(plan *Plan, leaving []*channelUnit, restoring bool) (next newcomers, err error) {
	defer func() {
		if err != nil {
			a.abandon(next)
		}
	}()
	channels := selectFrom(a.channels, func(c *channelUnit) bool { return !slices.Contains(leaving, c) })
	for _, p := range plan.channels {
		if find(channels, p.Name) == nil {
			c, err := openChannel(p)
			if err != nil {
				return next, err
			}
			next.channels, channels = append(next.channels, c), append(channels, c)
		}
	}

	var failures []error
	for _, p := range plan.sinks {
		if find(a.sinks, p.Name) == nil {
			s := &sinkUnit{
				sinkPlan: p, from: find(channels, p.channel), deadLetters: find(channels, p.deadLetter),
				counters: p.metrics.Sink(), batching: p.checked.Batching(),
			}
			next.sinks, failures = append(next.sinks, s), append(failures, s.openInstance())
		}
	}
	for _, p := range plan.sources {
		if find(a.sources, p.Name) == nil {
			s := &sourceUnit{sourcePlan: p, previous: a.predecessors[p.Name]}
			s.channels = selectFrom(channels, func(c *channelUnit) bool { return slices.Contains(p.env.Channels, c.Name) })
			next.sources, failures = append(next.sources, s), append(failures, s.openInstance())
		}
	}
	if err = errors.Join(failures...); err != nil && restoring {
		a.options.Log.Error("part of the previous configuration did not start again, and will keep trying", zap.Error(err))
		return next, nil
	}
	return next, err
}

func (a *Agent) abandon(next newcomers) {
	for _, s := range next.sources {
		a.closeSource(s)
	}
	for _, s := range next.sinks {
		s.closeInstance()
	}
	for _, c := range next.channels {
		c.close()
	}
}

// launch sets newcomers running, downstream first. It cannot fail.
func (a *Agent) launch(plan *Plan, next newcomers, leaving []*channelUnit) {
	// An agent that started without -n must not turn into another on a reload.
	a.plan, a.options.Name = plan, cmp.Or(a.options.Name, plan.Agent)
	extract(&a.channels, func(c *channelUnit) bool { return slices.Contains(leaving, c) })
	a.channels, a.sinks = append(a.channels, next.channels...), append(a.sinks, next.sinks...)
	for _, c := range next.channels {
		c.observe()
	}
	for _, group := range plan.groups {
		if slices.ContainsFunc(a.runners, func(r *runner) bool { return r.plan.equal(group) }) {
			continue
		}
		sinks := make([]*sinkUnit, len(group.sinks))
		for i, name := range group.sinks {
			sinks[i] = find(a.sinks, name)
		}
		a.runners = append(a.runners, startRunner(group, sinks, &a.background))
	}
	// Events move over before any source runs, so that they stay ahead of new ones.
	for _, c := range leaving {
		a.dismiss(c, find(a.channels, c.Name))
	}
	for _, s := range next.sources {
		s.start()
	}
	a.sources = append(a.sources, next.sources...)
	clear(a.predecessors)
	a.status.Store(statusOf(plan))
}
