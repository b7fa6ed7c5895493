package agent

import (
	"context"
	"math"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

var none, unlimited = queue.Size{}, queue.Size{Events: math.MaxInt, Bytes: math.MaxInt}

// storeTimeout is how long a caller waits for a channel that took its events
// and cannot store them. It is less than the 20 s after which Flume's clients give up.
const storeTimeout = 15 * time.Second

// processor is a source's flume.Output: its interceptors, its selector and the way into its channels.
type processor struct {
	*telemetry
	gate
	replayable bool
	counters   metrics.Source
}

func newProcessor(abort context.Context, source *telemetry, replayable bool) *processor {
	return &processor{
		telemetry: source, replayable: replayable, counters: metrics.SourceOf(source.Metrics),
		gate: gate{abort: abort, resumed: make(chan struct{})},
	}
}

// Put implements flume.Output.
func (p *processor) Put(ctx context.Context, batch *flume.Batch) (flume.Receipt, error) {
	received := len(batch.Events)
	p.counters.AppendBatchReceived.Add(1)
	t := transaction{processor: p, receipt: queue.NewReceipt(), wait: queue.WaitForever}
	if p.replayable {
		t.backup, t.refusable = queue.UntilSafe, true
	}
	if err := t.run(ctx, batch); err != nil {
		if !p.replayable {
			reason := flume.Stopped
			if isPanic(err) {
				reason = flume.Failed
			}
			p.Metrics.Lose(p.log, flume.Loss{Reason: reason, Events: int64(t.left)}, "events are lost: they could not be put", zap.Error(err))
		}
		return nil, err
	}
	p.counters.AppendBatchAccepted.Add(1)
	p.counters.EventAccepted.Add(int64(received))
	return t.receipt, nil
}

// Offer implements flume.Output.
func (p *processor) Offer(ctx context.Context, batch *flume.Batch, call flume.Call) error {
	received, calls, acceptedCalls := len(batch.Events), p.counters.AppendBatchReceived, p.counters.AppendBatchAccepted
	if call == flume.Append {
		calls, acceptedCalls = p.counters.AppendReceived, p.counters.AppendAccepted
		batch.Singly = true
	}
	calls.Add(1)
	t := transaction{processor: p, receipt: queue.NewReceipt(), wait: queue.WaitKeepAlive, backup: queue.UntilAccepted, refusable: true}
	err := t.run(ctx, batch)
	if err == nil {
		err = p.awaitAccepted(t.receipt)
	}
	if err != nil {
		p.counters.ChannelWriteFail.Add(1)
		p.Metrics.Note(err)
		p.log.Warn("refused a caller's events", zap.Int("events", received), zap.Error(err))
		return err
	}
	acceptedCalls.Add(1)
	p.counters.EventAccepted.Add(int64(received))
	return nil
}

func (p *processor) awaitAccepted(receipt *queue.Receipt) error {
	if !routine.IsClosed(receipt.Accepted()) {
		select {
		case <-receipt.Accepted():
		case <-time.After(storeTimeout):
			return flume.UndecidedError{Receipt: receipt}
		case <-p.abort.Done():
			return flume.UndecidedError{Receipt: receipt}
		}
	}
	return receipt.Err()
}
