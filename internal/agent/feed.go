package agent

import (
	"context"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// feed is a sink's flume.Feed.
type feed struct {
	sink *sinkUnit
	// size is that of the group's batches, since any of its sinks may get one that this sink fails on.
	size int

	stop  context.Context
	until time.Time
	first *delivery
	// advanced says that first no longer holds the events that Write was given.
	advanced bool
	// later is the batches after the first, and spare is empty ones to use again.
	later, spare []*delivery
}

// begin comes before each attempt, whose events are in first.
func (f *feed) begin(stop context.Context, first *delivery) {
	f.stop, f.until, f.first = stop, time.Now().Add(longestAttempt), first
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
	if f.first.empty() || f.stop.Err() != nil || time.Now().After(f.until) || s.pace.debt() > 0 {
		return nil, nil
	}
	d := f.emptyDelivery()
	lease := s.takeMore(d, queue.Size{Events: f.size, Bytes: maxTakeBytes}.Min(s.pace.share()))
	if lease == nil {
		f.spare = append(f.spare, d)
		return nil, nil
	}
	s.countBatch(len(d.events), f.size)
	f.later = append(f.later, d)
	return d.events, lease.AppendRanges(nil)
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
