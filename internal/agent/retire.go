package agent

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

// drainPoll is how often a drain looks at the channels.
const drainPoll = 5 * time.Millisecond

// retire stops, upstream first, all that plan does not keep. It returns the
// memory channels that are to go: those stay open until plan is sure to run.
func (a *Agent) retire(plan *Plan) []*channelUnit {
	deadline, cancel := context.WithTimeout(context.Background(), a.options.DrainTimeout)
	defer cancel()

	channels := selectFrom(a.channels, func(c *channelUnit) bool { return !c.adopt(find(plan.channels, c.Name)) })
	leaves := func(c *channelUnit) bool { return slices.Contains(channels, c) }
	sources := extract(&a.sources, func(s *sourceUnit) bool {
		next := find(plan.sources, s.Name)
		return next == nil || !s.sameKeys(next.blueprint) || !slices.Equal(s.env.Channels, next.env.Channels) ||
			slices.ContainsFunc(s.channels, leaves)
	})
	sinks := extract(&a.sinks, func(s *sinkUnit) bool {
		next := find(plan.sinks, s.Name)
		return next == nil || !s.sameKeys(next.blueprint) || leaves(s.from) || leaves(s.deadLetters)
	})

	var reading, writing []*task
	for _, s := range sources {
		reading = append(reading, s.task)
	}
	endTasks(deadline, reading)
	a.drain(deadline, selectFrom(channels, func(c *channelUnit) bool {
		return c.queue.Stats().Durable || find(plan.channels, c.Name) == nil
	}))
	for _, r := range extract(&a.runners, func(r *runner) bool {
		return !slices.ContainsFunc(plan.groups, r.plan.equal) ||
			slices.ContainsFunc(r.sinks, func(s *sinkUnit) bool { return slices.Contains(sinks, s) })
	}) {
		writing = append(writing, r.task)
	}
	endTasks(deadline, writing)

	for _, s := range sinks {
		s.closeInstance()
	}
	// A durable channel closes now, since its successor may want its folders.
	for _, c := range extract(&a.channels, func(c *channelUnit) bool { return leaves(c) && c.queue.Stats().Durable }) {
		if stats := c.queue.Stats(); stats.Held > 0 && !stats.Shared {
			c.log.Info("events stay behind on disk, until a channel opens these folders", zap.Int("events", stats.Held))
		}
		c.close()
	}
	for _, s := range sources {
		a.closeSource(s)
	}
	return selectFrom(a.channels, leaves)
}

func (a *Agent) closeSource(s *sourceUnit) {
	s.closeInstance()
	a.predecessors[s.Name] = s.previous
}

// drain waits while sinks are emptying any of channels.
func (a *Agent) drain(deadline context.Context, channels []*channelUnit) {
	for slices.ContainsFunc(channels, a.draining) && sleep(deadline, drainPoll) {
		continue
	}
}

func (a *Agent) draining(c *channelUnit) bool {
	if c.storing() {
		return true
	}
	stats := c.queue.Stats()
	// Stored events lose nothing by staying, so they are not worth waiting out an outage for.
	return stats.Held > 0 && !stats.Shared && slices.ContainsFunc(a.runners, func(r *runner) bool {
		return r.channel == c && (!stats.Durable || !r.stuck())
	})
}

// dismiss closes a memory channel, moving its events into the channel that takes its name, if there is one.
func (a *Agent) dismiss(c, successor *channelUnit) {
	deadline, cancel := context.WithTimeout(context.Background(), a.options.DrainTimeout)
	defer cancel()
	left := c.queue.Stats().Held
	if successor != nil {
		left -= a.move(deadline, c, successor)
	}
	if left > 0 {
		c.log.Warn("events are left undelivered in memory; those of replayable sources will be read again, the rest are lost",
			zap.Int("events", left))
	}
	c.close()
}

// move returns how many events it moved.
func (a *Agent) move(deadline context.Context, from, to *channelUnit) (moved int) {
	limit := event.Size{Events: 1000, Bytes: maxTakeBytes}.Min(to.queue.Stats().Capacity)
	for lease := from.queue.TryTake(limit); lease != nil; lease = from.queue.TryTake(limit) {
		copies := event.NewBatch(lease.Size().Events)
		for _, e := range lease.AppendTo(nil) {
			copyInto(copies, e)
		}
		receipt, err := to.putCopies(deadline, copies)
		if err != nil {
			lease.Rollback()
			break
		}
		moved += lease.Size().Events
		a.background.Go(func() { from.commitWhenSafe([]components.Lease{lease}, []*components.Receipt{receipt}) })
	}
	return moved
}

// selectFrom returns the items that match.
func selectFrom[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// extract removes the items that match, and returns them.
func extract[T comparable](items *[]T, match func(T) bool) []T {
	taken := selectFrom(*items, match)
	*items = slices.DeleteFunc(*items, func(item T) bool { return slices.Contains(taken, item) })
	return taken
}
