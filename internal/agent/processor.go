package agent

import (
	"context"
	"errors"
	"math"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

var unlimited = event.Size{Events: math.MaxInt, Bytes: math.MaxInt}

// storePatience is how long a caller waits for a channel that took its events
// and cannot store them. It is less than the 20 s after which Flume's clients give up.
const storePatience = 15 * time.Second

var errNotStored = errors.New("the channel has not stored the events yet")

// processor is a source's components.Output: its interceptors, its selector and the way into its channels.
type processor struct {
	*station
	router
	interceptors []components.Interceptor
	counters     metrics.Source
	// abort ends when the drain time is over.
	abort context.Context
}

// Put implements components.Output.
func (p *processor) Put(ctx context.Context, batch *event.Batch) (*components.Receipt, error) {
	received := len(batch.Events)
	p.counters.AppendBatchReceived.Add(1)
	size := p.intercept(batch)
	receipt := components.NewReceipt()
	defer receipt.Seal()

	var err error
	left := size.Events
	if limit := p.capacity(); size.Within(limit) {
		err = p.deliver(ctx, batch, size, components.WaitForever, receipt)
	} else {
		left, err = p.deliverInPieces(ctx, batch, limit, receipt)
	}
	if err != nil {
		// Only a source that cannot read the events again waits without a way to cancel.
		if ctx.Done() == nil {
			p.metrics.Lose(p.log, metrics.Loss{Reason: metrics.Stopped, Events: int64(left)}, "events are lost: their channel stayed full until the drain time was over", zap.Error(err))
		}
		return nil, err
	}
	p.counters.AppendBatchAccepted.Add(1)
	p.counters.EventAccepted.Add(int64(received))
	return receipt, nil
}

// deliverInPieces returns the number of events that were not put.
func (p *processor) deliverInPieces(ctx context.Context, batch *event.Batch, limit event.Size, receipt *components.Receipt) (int, error) {
	defer batch.Release()
	for rest := batch.Events; len(rest) > 0; {
		size := event.Fit(rest, limit)
		if size.Events == 0 {
			size = event.SizeOf(rest[:1])
		}
		piece := batch.View(size.Events)
		piece.Events = append(piece.Events, rest[:size.Events]...)
		if err := p.deliver(ctx, piece, size, components.WaitForever, receipt); err != nil {
			return len(rest), err
		}
		// Giving up midway would have the source repeat the pieces that are in.
		rest, ctx = rest[size.Events:], p.abort
	}
	return 0, nil
}

// Offer implements components.Output.
func (p *processor) Offer(ctx context.Context, batch *event.Batch, call components.Call) error {
	received, calls, acceptedCalls := len(batch.Events), p.counters.AppendBatchReceived, p.counters.AppendBatchAccepted
	if call == components.Append {
		calls, acceptedCalls = p.counters.AppendReceived, p.counters.AppendAccepted
	}
	calls.Add(1)
	receipt := components.NewReceipt()
	err := p.deliver(ctx, batch, p.intercept(batch), components.WaitKeepAlive, receipt)
	receipt.Seal()
	if err == nil {
		err = p.awaitAccepted(receipt)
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
		case <-time.After(storePatience):
			return errNotStored
		case <-p.abort.Done():
			return errNotStored
		}
	}
	return receipt.Err()
}

func (p *processor) intercept(batch *event.Batch) event.Size {
	received := len(batch.Events)
	p.counters.EventReceived.Add(int64(received))
	for _, interceptor := range p.interceptors {
		interceptor.Intercept(batch)
	}
	if filtered := received - len(batch.Events); filtered > 0 {
		p.counters.EventFiltered.Add(int64(filtered))
	}
	p.tap.Pass(batch.Events)
	return event.SizeOf(batch.Events)
}

// deliver puts batch into all of its required channels or into none. It takes over the reference.
func (p *processor) deliver(ctx context.Context, batch *event.Batch, size event.Size, wait components.Wait, receipt *components.Receipt) error {
	if size.Events == 0 {
		batch.Release()
		return nil
	}
	shares, unrouted := p.divide(make([]share, 0, 4), batch, size)
	if err := p.reserveRequired(ctx, shares, wait); err != nil {
		for _, s := range shares {
			s.batch.Release()
		}
		return err
	}
	for _, s := range shares {
		if !s.optional {
			s.channel.append(s.batch, s.size, receipt)
		}
	}
	for _, s := range shares {
		if s.optional {
			p.putOptional(ctx, s)
		}
	}
	if unrouted > 0 {
		p.metrics.Lose(p.log, metrics.Loss{Reason: metrics.Unrouted, Events: int64(unrouted)},
			"dropped events that the selector gives no channel; selector.default would keep them")
	}
	return nil
}

func (p *processor) reserveRequired(ctx context.Context, shares []share, wait components.Wait) error {
	p.waitingSince.Store(time.Now().UnixNano())
	defer p.waitingSince.Store(0)
	for i, s := range shares {
		if s.optional {
			continue
		}
		if err := s.channel.reserve(ctx, p.abort, s.size, wait); err != nil {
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

func (p *processor) putOptional(ctx context.Context, s share) {
	wait := components.WaitKeepAlive
	if s.dropping.Load() {
		wait = components.NoWait
	}
	err := s.channel.reserve(ctx, p.abort, s.size, wait)
	s.dropping.Store(err != nil)
	if err == nil {
		s.channel.append(s.batch, s.size, nil)
		return
	}
	s.batch.Release()
	p.metrics.Lose(p.log, metrics.Loss{Reason: metrics.OptionalFull, Events: int64(s.size.Events)},
		"dropped the copies for an optional channel", zap.Error(err))
}
