package agent

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
	"flume-agent/internal/routine"
)

var none, unlimited = event.Size{}, event.Size{Events: math.MaxInt, Bytes: math.MaxInt}

// storeTimeout is how long a caller waits for a channel that took its events
// and cannot store them. It is less than the 20 s after which Flume's clients give up.
const storeTimeout = 15 * time.Second

var errNotStored = errors.New("the channel has not stored the events yet")

// processor is a source's components.Output: its interceptors, its selector and the way into its channels.
type processor struct {
	*common
	gate
	replayable bool
	counters   metrics.Source
}

func newProcessor(source *common, replayable bool, abort context.Context) *processor {
	return &processor{
		common: source, replayable: replayable, counters: source.metrics.Source(),
		gate: gate{abort: abort, resumed: make(chan struct{})},
	}
}

// Put implements components.Output.
func (p *processor) Put(ctx context.Context, batch *event.Batch) (*components.Receipt, error) {
	received := len(batch.Events)
	p.counters.AppendBatchReceived.Add(1)
	t := transaction{processor: p, receipt: components.NewReceipt(), wait: components.WaitForever}
	if p.replayable {
		t.backup, t.refusable = components.UntilSafe, true
	}
	if err := t.run(ctx, batch); err != nil {
		if !p.replayable {
			p.metrics.Lose(p.log, metrics.Loss{Reason: metrics.Failed, Events: int64(t.left)}, "events are lost: they could not be put", zap.Error(err))
		}
		return nil, err
	}
	p.counters.AppendBatchAccepted.Add(1)
	p.counters.EventAccepted.Add(int64(received))
	return t.receipt, nil
}

// Offer implements components.Output.
func (p *processor) Offer(ctx context.Context, batch *event.Batch, call components.Call) error {
	received, calls, acceptedCalls := len(batch.Events), p.counters.AppendBatchReceived, p.counters.AppendBatchAccepted
	if call == components.Append {
		calls, acceptedCalls = p.counters.AppendReceived, p.counters.AppendAccepted
	}
	calls.Add(1)
	t := transaction{processor: p, receipt: components.NewReceipt(), wait: components.WaitKeepAlive, backup: components.UntilAccepted, refusable: true}
	err := t.run(ctx, batch)
	if err == nil {
		err = p.awaitAccepted(t.receipt)
	}
	if err != nil {
		p.counters.ChannelWriteFail.Add(1)
		p.metrics.Note(err)
		p.log.Warn("refused a caller's events", zap.Int("events", received), zap.Error(err))
		return err
	}
	acceptedCalls.Add(1)
	p.counters.EventAccepted.Add(int64(received))
	return nil
}

func (p *processor) awaitAccepted(receipt *components.Receipt) error {
	if !isClosed(receipt.Accepted()) {
		select {
		case <-receipt.Accepted():
		case <-time.After(storeTimeout):
			return errNotStored
		case <-p.abort.Done():
			return errNotStored
		}
	}
	return receipt.Err()
}

// transaction is one batch on its way into the channels.
type transaction struct {
	*processor
	pipeline *pipeline
	receipt  *components.Receipt
	wait     components.Wait
	backup   components.Backup
	// refusable says that the source can cope with an error. If not, a wait that is cut short goes past capacity.
	refusable bool
	// left counts the events that are in no channel yet.
	left int
}

// run takes over the reference to batch.
func (t *transaction) run(ctx context.Context, batch *event.Batch) (err error) {
	defer t.receipt.Seal()
	t.left = len(batch.Events)
	t.counters.EventReceived.Add(int64(t.left))
	entering := ctx
	if !t.refusable {
		entering = t.abort
	}
	if t.pipeline, err = t.enter(entering); err != nil {
		batch.Release()
		return err
	}
	defer t.pipeline.puts.Done()
	err = routine.Guard(func() error {
		size := t.intercept(batch)
		if limit := t.pipeline.capacity(); t.wait == components.WaitForever && !size.Within(limit) {
			return t.putInPieces(ctx, batch, limit)
		}
		return t.put(ctx, batch, size)
	})
	routine.LogPanic(t.log, err)
	return err
}

func (t *transaction) intercept(batch *event.Batch) event.Size {
	for _, interceptor := range t.pipeline.interceptors {
		interceptor.Intercept(batch)
	}
	if filtered := t.left - len(batch.Events); filtered > 0 {
		t.counters.EventFiltered.Add(int64(filtered))
		t.left -= filtered
	}
	t.tap.Pass(batch.Events)
	return event.SizeOf(batch.Events)
}

func (t *transaction) putInPieces(ctx context.Context, batch *event.Batch, limit event.Size) error {
	defer batch.Release()
	for rest := batch.Events; len(rest) > 0; {
		size := event.Fit(rest, limit)
		if size.Events == 0 {
			size = event.SizeOf(rest[:1])
		}
		piece := batch.View(size.Events)
		piece.Events = append(piece.Events, rest[:size.Events]...)
		if err := t.put(ctx, piece, size); err != nil {
			return err
		}
		// Giving up midway would have the source repeat the pieces that are in.
		rest, t.refusable = rest[size.Events:], false
	}
	return nil
}

// put puts batch into all of its required channels or into none. It takes over the reference.
func (t *transaction) put(ctx context.Context, batch *event.Batch, size event.Size) error {
	if size.Events == 0 {
		batch.Release()
		return nil
	}
	shares, unrouted := t.pipeline.divide(make([]share, 0, 4), batch, size)
	if err := t.reserveRequired(ctx, shares); err != nil {
		for _, s := range shares {
			s.batch.Release()
		}
		return err
	}
	for _, s := range shares {
		if !s.optional {
			s.channel.append(s.batch, s.size, t.receipt, t.backup)
		}
	}
	t.left -= size.Events
	for _, s := range shares {
		if s.optional {
			t.putOptional(ctx, s)
		}
	}
	if unrouted > 0 {
		t.metrics.Lose(t.log, metrics.Loss{Reason: metrics.Unrouted, Events: int64(unrouted)},
			"dropped events that the selector gives no channel; selector.default would keep them")
	}
	return nil
}

func (t *transaction) reserveRequired(ctx context.Context, shares []share) error {
	t.waitingSince.Store(time.Now().UnixNano())
	defer t.waitingSince.Store(0)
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
func (t *transaction) reserve(ctx context.Context, s share, wait components.Wait, refusable bool) error {
	s.channel.counters.PutAttempt.Add(int64(s.size.Events))
	err := s.channel.reserve(ctx, t.pipeline.open, s.size, wait)
	switch {
	case err == nil, errors.Is(err, components.ErrFull), errors.Is(err, components.ErrClosed), refusable && ctx.Err() != nil:
		return err
	case refusable && t.backup == components.UntilAccepted:
		return fmt.Errorf("channel %s: %w", s.channel.Name, components.ErrFull)
	default:
		return s.channel.queue.Reserve(ctx, s.size, components.PastCapacity)
	}
}

func (t *transaction) putOptional(ctx context.Context, s share) {
	wait := components.WaitKeepAlive
	if s.dropping.Load() {
		wait = components.NoWait
	}
	err := t.reserve(ctx, s, wait, false)
	s.dropping.Store(err != nil)
	if err == nil {
		s.channel.append(s.batch, s.size, nil, components.NoBackup)
		return
	}
	s.batch.Release()
	t.metrics.Lose(t.log, metrics.Loss{Reason: metrics.OptionalFull, Events: int64(s.size.Events)},
		"dropped the copies for an optional channel", zap.Error(err))
}
