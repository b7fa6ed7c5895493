package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// transaction is one batch on its way into the channels.
type transaction struct {
	*processor
	pipeline *pipeline
	receipt  *queue.Receipt
	wait     queue.Wait
	backup   queue.Backup
	cursor   flume.Cursor
	// refusable says that the source can cope with an error. If not, a wait that is cut short goes past capacity.
	refusable bool
	// left counts the events that are in no channel yet.
	left   int
	tapped bool
}

var errSelector = errors.New("selector")

// run takes over the reference to batch.
func (t *transaction) run(ctx context.Context, batch *flume.Batch) error {
	defer t.receipt.Seal()
	t.left, t.cursor = len(batch.Events), batch.Cursor
	t.counters.EventReceived.Add(int64(t.left))
	patient := ctx
	if !t.refusable {
		patient = t.abort
	}
	progress := interception{batch: batch}
	for failures := 1; ; failures++ {
		unavailable, err := t.attempt(ctx, patient, &progress)
		if !unavailable {
			if failures > 1 {
				t.Metrics.Recover()
			}
			return err
		}
		if t.pipeline.active.Err() != nil && t.abort.Err() == nil {
			failures-- // A reload has cut the call short, and the next pipeline gets the batch.
			continue
		}
		// A caller is refused at once, since it has a timeout and retries of its own.
		if t.backup != queue.UntilAccepted {
			t.Metrics.Fail(err)
			t.log.Warn("events wait for an interceptor or the selector", zap.Int("events", t.left), zap.Error(err))
		}
		if t.backup == queue.UntilAccepted || !routine.Sleep(patient, retryBackoff.After(failures)) {
			batch.Release()
			return cmp.Or(patient.Err(), err)
		}
	}
}

// attempt takes the batch through the pipeline of the moment. If an interceptor
// or the selector is unavailable, the caller still has the batch, with the events that are in no channel.
func (t *transaction) attempt(ctx, patient context.Context, progress *interception) (unavailable bool, err error) {
	batch := progress.batch
	t.pipeline, err = t.enter(patient)
	if err != nil {
		batch.Release()
		return false, err
	}
	defer t.pipeline.puts.Done()
	err = routine.Guard(func() error {
		err := t.intercept(progress)
		if err != nil {
			unavailable = true
			return err
		}
		if !t.tapped {
			t.Tap.Pass(batch.Events)
			t.tapped = true
		}
		size := queue.SizeOf(batch.Events)
		if limit := t.pipeline.capacity(); t.wait == queue.WaitForever && !size.Within(limit) && !t.inStream() {
			err = t.putInPieces(ctx, batch, limit)
		} else {
			err = t.put(ctx, batch, size)
		}
		if errors.Is(err, errSelector) {
			unavailable = true
			progress.holdAfter(t.pipeline.plan)
		}
		return err
	})
	routine.LogPanic(t.log, err)
	return unavailable, err
}

func (t *transaction) intercept(progress *interception) error {
	err := progress.advance(t.pipeline)
	if filtered := t.left - len(progress.batch.Events) - progress.dropped; filtered > 0 {
		t.counters.EventFiltered.Add(int64(filtered))
	}
	t.left, progress.dropped = len(progress.batch.Events), 0
	return err
}

func (t *transaction) putInPieces(ctx context.Context, batch *flume.Batch, limit queue.Size) error {
	for rest := batch.Events; len(rest) > 0; {
		size := queue.Fit(rest, limit)
		if size.Events == 0 {
			size = queue.SizeOf(rest[:1])
		}
		piece := batch.View(size.Events)
		piece.Events = append(piece.Events, rest[:size.Events]...)
		switch err := t.put(ctx, piece, size); {
		case errors.Is(err, errSelector):
			piece.Release()
			batch.Events = slices.Delete(batch.Events, 0, len(batch.Events)-len(rest))
			return err
		case err != nil:
			batch.Release()
			return err
		}
		// Giving up midway would have the source repeat the pieces that are in.
		rest, t.refusable = rest[size.Events:], false
	}
	batch.Release()
	return nil
}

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
	t.appendRequired(shares)
	t.left -= size.Events
	for _, s := range shares {
		if s.optional {
			t.putOptional(ctx, s)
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
	s := t.pipeline.stretch
	return s != nil && s.stream != nil && (t.replayable || t.cursor.Key != "")
}

func (t *transaction) appendRequired(shares []share) {
	appendAll := func(ofStream *queue.Share) {
		for _, s := range shares {
			if !s.optional {
				s.channel.append(s.batch, s.size, t.receipt, t.backup, ofStream)
			}
		}
	}
	stretch := t.pipeline.stretch
	if stretch != nil && t.replayable {
		t.receipt.CountIn(stretch.tally)
	}
	var logs []queue.Log
	for _, s := range shares {
		if !s.optional && t.inStream() {
			logs = append(logs, s.channel.queue.Log())
		}
	}
	switch {
	case logs == nil:
		appendAll(nil)
	case stretch.earlierAreSafe(t.log):
		stretch.stream.Put(t.cursor, logs, appendAll)
	default:
		stretch.stream.Put(flume.Cursor{}, logs, appendAll)
	}
}

func (t *transaction) reserveRequired(ctx context.Context, shares []share) error {
	t.WaitingSince.Store(time.Now().UnixNano())
	defer t.WaitingSince.Store(0)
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

func (t *transaction) putOptional(ctx context.Context, s share) {
	wait := queue.WaitKeepAlive
	if s.dropping.Load() {
		wait = queue.NoWait
	}
	err := t.reserve(ctx, s, wait, false)
	s.dropping.Store(err != nil)
	if err == nil {
		s.channel.append(s.batch, s.size, nil, queue.NoBackup, nil)
		return
	}
	s.batch.Release()
	t.Metrics.Lose(t.log, flume.Loss{Reason: flume.OptionalFull, Events: int64(s.size.Events)},
		"dropped the copies for an optional channel", zap.Error(err))
}
