package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
