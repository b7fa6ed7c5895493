package agent

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// longestAttempt is how long a sink that delivers is given further events while some are pending.
const longestAttempt = time.Second

// sinkUnit is one sink. Its group lets one worker at a time use it.
type sinkUnit struct {
	*sinkPlan
	from, deadLetters *channelUnit
	counters          metrics.Sink
	// current is the open instance, or nil if the next write has to open one.
	current *instance[flume.Sink]
	// queue is nil unless the channel is a file channel.
	queue *sinkQueue
	feed  feed
	pace  *pace
	// down says that the last write left events to be sent again.
	down atomic.Bool
}

func newSink(plan *sinkPlan, channels []*channelUnit) *sinkUnit {
	s := &sinkUnit{sinkPlan: plan, from: find(channels, plan.channel), deadLetters: find(channels, plan.deadLetter), counters: metrics.SinkOf(plan.Metrics)}
	s.pace, s.feed.sink = newPace(plan, s.from), s
	if log := s.from.queue.Log(); log != nil {
		s.queue = &sinkQueue{Log: log}
	}
	return s
}

func (s *sinkUnit) openInstance() (err error) {
	in := surroundings{feed: &s.feed}
	if s.queue != nil {
		in.queue = s.queue
	}
	s.current, err = s.open(in)
	return err
}

func (s *sinkUnit) closeInstance() {
	if s.current != nil {
		s.close(s.current)
		s.current = nil
	}
}

// attempt writes d's events. It commits those that were delivered, sets aside
// those that were rejected, and leaves in d those to be sent again.
func (s *sinkUnit) attempt(t *task, d *delivery, aside *rejected) {
	began := time.Now()
	s.Wait.Begin()
	defer s.Wait.End(true)
	s.counters.DrainAttempt.Add(int64(len(d.events)))
	s.feed.begin(t.stop, d)
	given := len(d.events)
	pending, err := s.writeAndSettle(t.abort, d, aside)
	for pending && t.abort.Err() == nil {
		progress := len(d.events) < given
		if progress {
			s.delivering(aside)
		}
		// Left alone, the transaction ends, and the group can choose its sink again.
		if t.stop.Err() == nil && (!progress || time.Since(began) < longestAttempt) && s.pace.pause(t.stop) {
			s.topUp(d, progress)
		}
		given = len(d.events)
		pending, err = s.writeAndSettle(t.stop, d, aside)
	}
	if pending {
		s.closeInstance()
	}
	switch {
	case err == nil:
		s.delivering(aside)
	case t.stop.Err() == nil || t.abort.Err() != nil || !errors.Is(err, context.Canceled):
		s.down.Store(true)
		s.counters.EventWriteFail.Add(1)
		s.Metrics.Fail(err)
		s.log.Warn("could not deliver, and will try again", zap.Int("events", len(d.events)), zap.Error(err))
	}
}

func (s *sinkUnit) delivering(aside *rejected) {
	s.down.Store(false)
	if s.Metrics.Failing() && aside.stuckEvents() == 0 && s.Metrics.Recover() {
		s.log.Info("is delivering again")
	}
}

// topUp adds events that are at hand to those that are pending.
func (s *sinkUnit) topUp(d *delivery, progress bool) {
	room := queue.Size{Events: s.batching.Size, Bytes: maxTakeBytes}
	if progress {
		room = room.Minus(d.size())
	}
	room = room.Min(s.pace.share())
	for room.Events > 0 && room.Bytes > 0 {
		lease := s.takeMore(d, room)
		if lease == nil {
			return
		}
		room = room.Minus(lease.Size())
	}
}

// takeMore adds a lease to d in the middle of an attempt, and returns it. It returns nil if no event is at hand.
func (s *sinkUnit) takeMore(d *delivery, limit queue.Size) queue.Lease {
	lease := s.from.queue.TryTake(limit)
	if lease == nil {
		return nil
	}
	taken := lease.Size().Events
	d.add(lease)
	s.pace.charge(d.events[len(d.events)-taken:])
	s.from.counters.TakeAttempt.Add(int64(taken))
	s.counters.DrainAttempt.Add(int64(taken))
	return lease
}

func (s *sinkUnit) countBatch(events, full int) {
	if events >= full {
		s.counters.BatchComplete.Add(1)
	} else {
		s.counters.BatchUnderflow.Add(1)
	}
}

// writeAndSettle returns why events are left in d, and whether they are all pending.
func (s *sinkUnit) writeAndSettle(ctx context.Context, d *delivery, aside *rejected) (pending bool, err error) {
	if s.queue != nil {
		s.queue.identify(d)
	}
	verdicts, err := s.write(ctx, d)
	if err != nil {
		return false, err
	}
	settled := func(v flume.EventError) bool { return v.Rejected || !errors.Is(v.Err, flume.ErrPending) }
	return len(verdicts) > 0 && !slices.ContainsFunc(verdicts, settled), s.settle(d, verdicts, aside)
}

// settle acts on a write's verdicts, and returns those that ask for a retry.
func (s *sinkUnit) settle(d *delivery, verdicts flume.EventErrors, aside *rejected) error {
	if len(verdicts) == 0 {
		s.commit(d)
		return nil
	}
	failed, isRejected := make(queue.Mask, len(d.events)), make(queue.Mask, len(verdicts))
	var refusals, retries flume.EventErrors
	for i, verdict := range verdicts {
		failed[verdict.Index], isRejected[i] = true, verdict.Rejected
		if verdict.Rejected {
			refusals = append(refusals, verdict)
		} else {
			retries = append(retries, verdict)
		}
	}
	rest := d.split(failed)
	if len(refusals) > 0 {
		aside.add(s, rest.split(isRejected), refusals)
	}
	s.commit(d)
	d.absorb(rest)
	return retries.OrNil()
}

func (s *sinkUnit) commit(delivered *delivery) {
	if !s.spec.CountsDrainSuccess {
		s.counters.DrainSuccess.Add(int64(len(delivered.events)))
	}
	s.counters.BytesOut.Add(delivered.size().Content())
	s.Tap.Pass(delivered.events)
	delivered.commit(s.from)
}

// write returns the verdicts in order, one for each event that failed, or else an error that covers all events.
// They are about what d holds afterwards, which the feed may have changed.
func (s *sinkUnit) write(ctx context.Context, d *delivery) (verdicts flume.EventErrors, err error) {
	if s.current != nil && s.current.crashed() {
		s.closeInstance()
	}
	if s.current == nil {
		if err := s.openInstance(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := routine.Either(ctx, s.current.alive)
	defer cancel()
	err = s.guard(func() error { return s.current.component.Write(ctx, d.events) })
	s.feed.end(err)
	_, hasVerdicts := errors.AsType[flume.EventErrors](err)
	verdicts, err = flume.SplitError(err, len(d.events))
	if err != nil && (hasVerdicts || isPanic(err)) {
		s.closeInstance()
	}
	return verdicts, err
}
