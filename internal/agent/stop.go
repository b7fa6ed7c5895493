package agent

import (
	"context"
	"slices"
	"time"

	"flume-agent/internal/routine"
)

// drainPoll is how often a drain looks at the channels.
const drainPoll = 5 * time.Millisecond

// stopChanged stops, upstream first, all that the change does not keep. Channels
// drain until deadline, and sinks have until writeDeadline to finish their writes.
func (a *Agent) stopChanged(deadline, writeDeadline context.Context, next change) {
	kept := slices.Clone(next.later)
	for _, c := range a.channels {
		adopted := c.adopt(find(next.plan.channels, c.Name), next.successors[c.Name])
		if adopted {
			kept = append(kept, c)
		}
	}
	channels := extract(&a.channels, func(c *channelUnit) bool { return !slices.Contains(kept, c) })
	closes := func(c *channelUnit) bool { return slices.Contains(channels, c) }
	sinks := extract(&a.sinks, func(s *sinkUnit) bool {
		plan := find(next.plan.sinks, s.Name)
		changed := plan == nil || !s.sameKeys(plan.factory) || closes(s.from) || closes(s.deadLetters)
		return changed && !slices.Contains(next.later, s.from)
	})

	a.mending.withdraw(channels)
	liftRates(sinks, channels, next)
	defer markDraining(channels, sinks)()
	sources := a.stopSources(deadline, next.plan, closes)
	for slices.ContainsFunc(channels, func(c *channelUnit) bool { return a.draining(c, next.successors[c.Name]) }) {
		if !routine.Sleep(deadline, drainPoll) {
			break
		}
	}
	a.stopRunners(writeDeadline, next, sinks)

	// Sinks close together, so that one that hangs takes no time from the others.
	var closing routine.Group
	for _, s := range sinks {
		if s.current != nil && a.stopping.Err() != nil {
			s.current.env.DrainDeadline, _ = deadline.Deadline()
		}
		closing.Go(s.closeInstance)
	}
	closing.Wait()
	// Dead-letter channels close first, so that the others learn which of their letters are safe.
	slices.SortStableFunc(channels, func(c, d *channelUnit) int { return a.plan.depths[d.Name] - a.plan.depths[c.Name] })
	for _, c := range channels {
		c.close()
	}
	for _, s := range sources {
		s.closeInstance()
	}
	a.closedChannels, a.closedSources = append(a.closedChannels, channels...), append(a.closedSources, sources...)
}

// canDrainLater reports whether a channel that the change removes can go on draining beside the new
// plan. Its sources then need not wait for it, and neither need the other channels that they feed.
func (a *Agent) canDrainLater(c *channelUnit, next change) bool {
	opensChannel := slices.ContainsFunc(next.plan.channels, func(p *channelPlan) bool {
		running := find(a.channels, p.Name)
		return running == nil || !running.plan.sameKeys(p.factory)
	})
	// A new channel might want a durable one's folders.
	return next.successors[c.Name].replica && find(next.plan.channels, c.Name) == nil && (!opensChannel || !c.queue.Stats().Durable) &&
		!slices.ContainsFunc(a.sinks, func(s *sinkUnit) bool {
			return s.from == c && (s.deadLetters != nil || find(next.plan.sinks, s.Name) != nil)
		})
}

// stopSources returns the sources that it stopped. One whose own settings stay
// the same is only paused while its pipeline changes, and keeps its connections.
func (a *Agent) stopSources(deadline context.Context, next *Plan, closes func(*channelUnit) bool) []*sourceUnit {
	losesChannel := func(s *sourceUnit) bool { return s.pipeline != nil && slices.ContainsFunc(s.pipeline.channels, closes) }
	stopped := extract(&a.sources, func(s *sourceUnit) bool {
		plan := find(next.sources, s.Name)
		switch {
		case plan == nil, !s.sameSettings(plan):
			return true
		case s.Done.Load():
			return !s.sameKeys(plan.factory) // It has no connection to keep, and any edit runs it again.
		default:
			// A new instance of a replayable source sorts out the receipts that a closed channel may fail.
			return s.spec.Replayable && losesChannel(s)
		}
	})
	for _, s := range a.sources {
		plan := find(next.sources, s.Name)
		if !s.sameKeys(plan.factory) || !slices.Equal(s.channels, plan.channels) || losesChannel(s) || s.pipeline != nil && s.pipeline.crashed() {
			s.pause(&a.idle)
		}
	}
	var tasks []*task
	for _, s := range stopped {
		tasks = append(tasks, s.task)
	}
	endTasks(deadline, tasks)
	for _, s := range stopped {
		s.pause(&a.idle)
	}
	a.idle.closeUnwanted(next)
	return stopped
}

func (a *Agent) stopRunners(deadline context.Context, next change, closing []*sinkUnit) {
	var tasks []*task
	stopped := extract(&a.runners, func(r *runner) bool {
		changed := !slices.ContainsFunc(next.plan.groups, r.plan.equal) ||
			slices.ContainsFunc(r.sinks, func(s *sinkUnit) bool { return slices.Contains(closing, s) })
		return changed && !slices.Contains(next.later, r.channel)
	})
	for _, r := range stopped {
		tasks = append(tasks, r.task)
	}
	endTasks(deadline, tasks)
	for _, r := range stopped {
		r.rejected.rollback()
	}
}

// draining reports whether a channel that is to close is worth waiting for.
func (a *Agent) draining(c *channelUnit, next successor) bool {
	stats, replaced := c.queue.Stats(), next.name != ""
	switch {
	case c.crashed(), next.sameFlow && !stats.Durable:
		return false
	case c.storing():
		return !replaced || !c.Metrics.Failing()
	case stats.Shared:
		return false
	}
	// Events that are stored, or have a channel to go to, are not worth waiting out an outage or a rate for.
	kept, waiting, served := stats.Durable || replaced, stats.Held, false
	for _, r := range a.runners {
		if r.channel == c {
			waiting -= r.rejected.events()
			served = served || !kept || !r.down() && !r.paced()
		}
	}
	if kept {
		waiting = stats.Held - c.setAside().Events
	}
	return waiting > 0 && served
}
