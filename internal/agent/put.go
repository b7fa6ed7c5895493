package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
)

// put puts batch into all of its required channels or into none. Unless it returns errSelector, it takes over the reference.
func (t *transaction) put(ctx context.Context, batch *flume.Batch, size queue.Size) error {
	if size.Events == 0 {
		batch.Release()
		return nil
	}
	shares, unrouted, err := t.pipeline.divide(t.pipeline.active, make([]share, 0, 4), batch, size)
	if err != nil {
		return fmt.Errorf("%w: %w", errSelector, err)
	}
	if err := t.reserveRequired(ctx, shares); err != nil {
		release(shares)
		return err
	}
	apart := t.appendTogether(ctx, shares)
	t.left -= size.Events
	t.counters.BytesIn.Add(size.Content())
	for _, s := range apart {
		reserved := t.reserveOptional(ctx, s)
		if reserved {
			t.append(s, nil)
		}
	}
	if unrouted > 0 {
		t.Metrics.Lose(t.log, flume.Loss{Reason: flume.Unrouted, Events: int64(unrouted)},
			"dropped events that the selector gives no channel; selector.default would keep them")
	}
	return nil
}

// inStream reports whether the put is to be atomic across a crash. A caller's
// events need that only with a cursor, but a replayable source's next cursor covers them anyway.
func (t *transaction) inStream() bool {
	e := t.pipeline.epoch
	return e != nil && e.stream != nil && (t.replayable || t.cursor.Key != "")
}

// appendTogether appends the required shares, and in a stream also those for optional file channels. It returns the others.
func (t *transaction) appendTogether(ctx context.Context, shares []share) (apart []share) {
	epoch := t.pipeline.epoch
	if epoch != nil && t.replayable {
		t.receipt.CountIn(epoch.tally)
	}
	inStream := t.inStream() && slices.ContainsFunc(shares, func(s share) bool { return !s.optional })
	var parts []stream.Part
	for _, s := range shares {
		switch log := s.channel.queue.Log(); {
		case s.optional && (!inStream || log == nil):
			apart = append(apart, s)
		case !inStream:
			t.append(s, nil)
		case !s.optional || t.reserveOptional(ctx, s):
			parts = append(parts, stream.Part{Log: log, Size: s.size, Optional: s.optional, Append: func(of *queue.Share) { t.append(s, of) }})
		}
	}
	if inStream && epoch.earlierAreSafe(t.log) {
		epoch.stream.Put(t.cursor, parts)
	} else if inStream {
		epoch.stream.Put(flume.Cursor{}, parts)
	}
	return apart
}

func (t *transaction) append(s share, ofStream *queue.Share) {
	if s.optional {
		s.channel.append(s.batch, s.size, nil, queue.NoBackup, ofStream)
	} else {
		s.channel.append(s.batch, s.size, t.receipt, t.backup, ofStream)
	}
}

func (t *transaction) reserveRequired(ctx context.Context, shares []share) (err error) {
	t.Wait.Begin()
	defer func() { t.Wait.End(err == nil) }()
	if err := t.awaitStream(ctx); err != nil {
		return err
	}
	for i, s := range shares {
		if s.optional {
			continue
		}
		if err := t.reserve(ctx, s, t.wait, t.refusable); err != nil {
			for _, reserved := range shares[:i] {
				if !reserved.optional {
					reserved.channel.queue.Unreserve(reserved.size)
				}
			}
			return err
		}
	}
	return nil
}

// awaitStream leaves a wait that is cut short to reserve, which knows what that means for this source.
func (t *transaction) awaitStream(ctx context.Context) error {
	if !t.inStream() {
		return nil
	}
	into := t.pipeline.epoch.stream
	if into.AwaitRoom(ctx, queue.NoWait) == nil {
		return nil
	}
	either, cancel := routine.Either(ctx, t.pipeline.active)
	defer cancel()
	if err := into.AwaitRoom(either, t.wait); errors.Is(err, flume.ErrFull) {
		return fmt.Errorf("a disk has not stored the earlier events: %w", err)
	}
	return nil
}

// reserve waits for room. If a stop or reload cuts the wait short, a caller is refused and
// a replayable source that is stopping gives up. Other events go in past the capacity.
func (t *transaction) reserve(ctx context.Context, s share, wait queue.Wait, refusable bool) error {
	s.channel.counters.PutAttempt.Add(int64(s.size.Events))
	err := s.channel.reserve(ctx, t.pipeline.active, s.size, wait)
	switch {
	case err == nil, errors.Is(err, flume.ErrFull), errors.Is(err, queue.ErrClosed), refusable && ctx.Err() != nil:
		return err
	case refusable && t.backup == queue.UntilAccepted:
		return fmt.Errorf("channel %s: %w", s.channel.Name, flume.ErrFull)
	default:
		return s.channel.overfill(s.size)
	}
}

// reserveOptional drops the share if its channel has no room.
func (t *transaction) reserveOptional(ctx context.Context, s share) (reserved bool) {
	wait := queue.WaitKeepAlive
	if s.dropping.Load() {
		wait = queue.NoWait
	}
	err := t.reserve(ctx, s, wait, false)
	s.dropping.Store(err != nil)
	if err == nil {
		return true
	}
	s.batch.Release()
	t.Metrics.Lose(t.log, flume.Loss{Reason: flume.OptionalFull, Events: int64(s.size.Events)},
		"dropped the copies for an optional channel", zap.Error(err))
	return false
}
