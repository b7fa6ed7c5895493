package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"flume-agent/internal/store/stream"
)

// opened is the components that a plan adds, open and not yet running.
type opened struct {
	channels []*channelUnit
	sinks    []*sinkUnit
	sources  []*sourceUnit
	// pipelines is for those sources, and for the ones that are paused.
	pipelines []*pipeline
	// recovery has the puts that a crash left unfinished in those channels.
	recovery *stream.Recovery
}

// open opens, downstream first, all that plan has and the agent lacks. If any fails, none is left open.
func (a *Agent) open(plan *Plan, restoring bool) (added opened, err error) {
	defer func() {
		if err != nil {
			a.closeUnused(added)
		}
	}()
	for _, p := range plan.channels {
		if find(a.channels, p.Name) == nil {
			c, err := openChannel(p, &a.background)
			if err != nil {
				return added, err
			}
			added.channels = append(added.channels, c)
		}
	}

	var failures []error
	channels := slices.Concat(a.channels, added.channels)
	added.recovery = stream.Recover(logsOf(added.channels), logsOf(channels))
	for _, p := range plan.sinks {
		if find(a.sinks, p.Name) == nil {
			s := newSink(p, channels)
			added.sinks, failures = append(added.sinks, s), append(failures, s.openInstance())
		}
	}
	for _, p := range plan.sources {
		running := find(a.sources, p.Name)
		if running == nil || running.pipeline == nil {
			next, err := openPipeline(p, findAll(channels, p.channels), &a.idle, a.crashed.Send)
			switch {
			case err == nil:
				added.pipelines = append(added.pipelines, next)
				if restoring {
					p.Metrics.Recover()
				}
			case restoring:
				p.Metrics.Fail(err)
				p.log.Error("is paused until its interceptors and selector start again", zap.Error(err))
				a.crashed.Send()
			default:
				return added, err
			}
		}
		if running == nil {
			s := newSource(p, a.predecessor(p, plan))
			s.cursors.follow(p, findAll(channels, p.channels), added.recovery)
			added.sources, failures = append(added.sources, s), append(failures, s.openInstance())
		}
	}
	if err = errors.Join(failures...); err != nil && restoring {
		a.options.Log.Error("part of the previous configuration did not start again, and will keep trying", zap.Error(err))
		return added, nil
	}
	return added, err
}

// predecessor returns the closed source that p continues, or nil.
func (a *Agent) predecessor(p *sourcePlan, plan *Plan) *sourceUnit {
	for _, closed := range slices.Backward(a.closedSources) {
		if counterpart(closed.sourcePlan, a.plan.sources, plan.sources) == p {
			return closed
		}
	}
	return nil
}

func (a *Agent) closeUnused(added opened) {
	for _, s := range added.sources {
		s.closeInstance()
	}
	a.closedSources = append(a.closedSources, added.sources...)
	for _, p := range added.pipelines {
		a.idle.add(p)
	}
	for _, s := range added.sinks {
		s.closeInstance()
	}
	for _, c := range added.channels {
		c.close()
	}
}

// start sets the new plan running, downstream first. It cannot fail.
func (a *Agent) start(next change, added opened) {
	plan := next.plan
	// An agent that started without -n must not turn into another on a reload.
	a.plan, a.options.Name = plan, cmp.Or(a.options.Name, plan.Agent)
	a.channels, a.sinks = append(a.channels, added.channels...), append(a.sinks, added.sinks...)
	for _, c := range added.channels {
		c.observe()
		context.AfterFunc(c.instance.alive, a.crashed.Send)
	}
	added.recovery.Finish()
	for _, c := range plan.channels {
		// A channel that is only being drained keeps the cursors for when its sources are put back.
		if log := find(a.channels, c.Name).queue.Log(); log != nil && c.fed {
			log.KeepOnly(names(selectFrom(plan.sources, func(s *sourcePlan) bool { return slices.Contains(s.channels, c.Name) })))
		}
	}
	// Events move over before any source runs, so that they stay ahead of new ones.
	for _, c := range a.closedChannels {
		to := next.successors[c.Name]
		c.handOver(find(a.channels, to.name), to.replica)
	}
	for _, group := range plan.groups {
		if !slices.ContainsFunc(a.runners, func(r *runner) bool { return r.plan.equal(group) }) {
			a.runners = append(a.runners, startRunner(group, findAll(a.sinks, group.sinks)))
		}
	}
	shareChannels(a.runners)
	a.sources = append(a.sources, added.sources...)
	for _, p := range added.pipelines {
		find(a.sources, p.plan.Name).resume(p)
	}
	for _, s := range added.sources {
		s.cursors.follow(s.sourcePlan, findAll(a.channels, s.channels), nil)
		s.start(a.stopping)
	}
	a.closedChannels, a.closedSources = nil, nil
	a.mending.offer(a.channels)
	a.status.Store(topologyOf(plan))
}
