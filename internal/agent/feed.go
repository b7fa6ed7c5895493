package agent

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/balance"
	"flume-agent/internal/store/queue"
)

// feed is a sink's flume.Feed.
type feed struct {
	sink *sinkUnit
	// size is that of the group's batches, since any of its sinks may get one that this sink fails on.
	size int
	// takers is how many sinks take from the channel at the same time.
	takers atomic.Int64
	// closes is when the feed ends for good. It is nil until the agent stops.
	closes atomic.Pointer[time.Time]

	stop  context.Context
	until time.Time
	first *delivery
	// advanced says that first no longer holds the events that Write was given.
	advanced bool
	// later is the batches after the first, and spare is empty ones to use again.
	later, spare []*delivery
}

// shareChannels tells each feed how many sinks share its channel. A failover group counts as one.
func shareChannels(runners []*runner) {
	takers := map[*channelUnit]int64{}
	for _, r := range runners {
		if r.plan.policy == balance.Priority {
			takers[r.channel]++
		} else {
			takers[r.channel] += int64(len(r.sinks))
		}
	}
	for _, r := range runners {
		for _, s := range r.sinks {
			s.feed.takers.Store(takers[r.channel])
		}
	}
}

// closeFeeds ends the feeds early enough for what was sent ahead to be answered within
// the time that is left. Otherwise all of it would be cut off, and so be sent again.
func closeFeeds(sinks []*sinkUnit, left time.Duration) {
	const answerTime = 2 * time.Second
	closes := time.Now().Add(left - min(answerTime, left/2))
	for _, s := range sinks {
		s.feed.closes.Store(&closes)
	}
}

// begin comes before each attempt, whose events are in first.
func (f *feed) begin(stop context.Context, first *delivery) {
	f.stop, f.until, f.first = stop, time.Now().Add(longestAttempt), first
	if closes := f.closes.Load(); closes != nil && closes.Before(f.until) {
		f.until = *closes
	}
}

// end comes after each Write, and leaves leased only the events that its result is about.
func (f *feed) end(result error) {
	for _, d := range slices.Backward(f.later) {
		d.rollback()
	}
	if f.advanced && result == nil {
		f.first.rollback()
	}
	f.later, f.spare, f.advanced = nil, append(f.spare, f.later...), false
}

// Next implements flume.Feed.
func (f *feed) Next() ([]flume.Event, flume.Ranges) {
	s := f.sink
	if f.first.empty() || f.stop.Err() != nil || time.Now().After(f.until) {
		return nil, nil
	}
	limit := queue.Size{Events: f.size, Bytes: maxTakeBytes}.Min(f.rateLeft()).Min(f.capacityLeft())
	if limit.Events <= 0 || limit.Bytes <= 0 {
		return nil, nil
	}
	d := f.emptyDelivery()
	lease := s.takeMore(d, limit)
	if lease == nil {
		f.spare = append(f.spare, d)
		return nil, nil
	}
	s.countBatch(len(d.events), f.size)
	f.later = append(f.later, d)
	return d.events, lease.AppendRanges(nil)
}

// rateLeft lets the sink owe as much as one write may hold, or it could not reach its rate over a long round trip.
func (f *feed) rateLeft() queue.Size {
	p := f.sink.pace
	if !p.binds() {
		return unlimited
	}
	left := time.Duration(p.step.Load()) - p.debt()
	if left < paceStep/2 {
		return queue.Size{} // Batches would become tiny.
	}
	return queue.Size{Events: p.events.worth(left), Bytes: p.bytes.worth(left)}
}

// capacityLeft keeps the sink to its part of the channel. Leased events take up room,
// so a sink whose peer hangs could otherwise leave the others nothing to send.
func (f *feed) capacityLeft() queue.Size {
	takers := int(f.takers.Load())
	if takers <= 1 {
		return unlimited
	}
	stats := f.sink.from.queue.Stats()
	if stats.Shared {
		return unlimited
	}
	left := queue.Size{Events: stats.Capacity.Events / takers, Bytes: stats.Capacity.Bytes / takers}.Minus(f.first.size())
	for _, d := range f.later {
		left = left.Minus(d.size())
	}
	return left
}

func (f *feed) emptyDelivery() (d *delivery) {
	last := len(f.spare) - 1
	if last < 0 {
		return new(delivery)
	}
	d, f.spare = f.spare[last], f.spare[:last]
	return d
}

// Delivered implements flume.Feed.
func (f *feed) Delivered() {
	f.sink.commit(f.first)
	f.advanced = true
	if len(f.later) > 0 {
		next := f.later[0]
		*f.first, *next = *next, *f.first
		f.later, f.spare = f.later[1:], append(f.spare, next)
	}
}
