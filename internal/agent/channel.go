package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

// channelUnit is an open channel. All puts and takes pass through it, to be counted.
type channelUnit struct {
	*station
	plan     *channelPlan
	queue    components.Channel
	counters metrics.Channel
	// lastReceipt lets a stop wait for the puts that are still on their way to storage.
	lastReceipt atomic.Pointer[components.Receipt]

	// closing keeps a forwarded lease, which ends whenever its copy is safe, from ending during Close.
	closing sync.Mutex
	closed  bool
}

func openChannel(plan *channelPlan) (*channelUnit, error) {
	queue, err := plan.open(nil)
	if err != nil {
		return nil, err
	}
	return &channelUnit{station: plan.station, plan: plan, queue: queue, counters: plan.metrics.Channel()}, nil
}

// observe points the channel's gauges at this instance.
func (c *channelUnit) observe() {
	c.metrics.GaugeFunc("ChannelSize", "Events in the channel, those on loan to sinks included.",
		func() float64 { return float64(c.queue.Stats().Held) })
	c.metrics.GaugeFunc("ChannelCapacity", "The most events that the channel holds.",
		func() float64 { return float64(c.queue.Stats().Capacity.Events) })
	c.metrics.GaugeFunc("ChannelFillPercentage", "ChannelSize as a percentage of ChannelCapacity.", func() float64 {
		stats := c.queue.Stats()
		return 100 * float64(stats.Held) / float64(max(stats.Capacity.Events, 1))
	})
}

// adopt reports whether the open channel can go on under plan, and has it do so.
func (c *channelUnit) adopt(plan *channelPlan) bool {
	if plan == nil || plan.ID != c.ID {
		return false
	}
	old := c.plan
	sameRole := !c.queue.Stats().Shared || old.env.Fed == plan.env.Fed && old.env.Drained == plan.env.Drained
	if !sameRole || !old.sameKeys(plan) && !c.resize(plan) {
		return false
	}
	c.plan = plan
	return true
}

func (c *channelUnit) resize(plan *channelPlan) bool {
	resizable, ok := c.queue.(components.Resizable)
	if !ok {
		return false
	}
	next, err := plan.instance()
	return err == nil && resizable.Resize(next)
}

func (c *channelUnit) close() {
	c.closing.Lock()
	defer c.closing.Unlock()
	c.closed = true
	c.plan.close(c.queue)
}

// reserve gets room. The wait ends with either context.
func (c *channelUnit) reserve(ctx, abort context.Context, size event.Size, wait components.Wait) error {
	c.counters.PutAttempt.Add(int64(size.Events))
	err := c.queue.Reserve(ctx, size, components.NoWait)
	if errors.Is(err, components.ErrFull) && wait != components.NoWait {
		either, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(abort, cancel)()
		err = c.queue.Reserve(either, size, wait)
	}
	if err != nil {
		return fmt.Errorf("channel %s: %w", c.Name, err)
	}
	return nil
}

// append takes over the reference to batch.
func (c *channelUnit) append(batch *event.Batch, size event.Size, receipt *components.Receipt) {
	c.counters.PutSuccess.Add(int64(size.Events))
	c.queue.Append(components.NewPut(batch, size, receipt))
	if receipt != nil {
		c.lastReceipt.Store(receipt)
	}
}

// storing reports whether the latest put is yet to be accepted.
func (c *channelUnit) storing() bool {
	receipt := c.lastReceipt.Load()
	return receipt != nil && !isClosed(receipt.Accepted())
}

// putCopies puts a batch of the agent's own making, waiting for room until ctx ends.
func (c *channelUnit) putCopies(ctx context.Context, batch *event.Batch) (*components.Receipt, error) {
	size := event.SizeOf(batch.Events)
	if err := c.reserve(ctx, ctx, size, components.WaitForever); err != nil {
		batch.Release()
		return nil, err
	}
	receipt := components.NewReceipt()
	defer receipt.Seal()
	c.append(batch, size, receipt)
	return receipt, nil
}

func (c *channelUnit) commit(leases []components.Lease) {
	for _, lease := range leases {
		c.counters.TakeSuccess.Add(int64(lease.Size().Events))
		lease.Commit()
	}
}

func rollback(leases []components.Lease) {
	for _, lease := range leases {
		lease.Rollback()
	}
}

// commitWhenSafe ends leases whose events were copied into other channels, once the copies are settled.
func (c *channelUnit) commitWhenSafe(leases []components.Lease, copies []*components.Receipt) {
	safe := true
	for _, receipt := range copies {
		<-receipt.Safe()
		safe = safe && receipt.Err() == nil
	}
	c.closing.Lock()
	defer c.closing.Unlock()
	switch {
	case c.closed && c.queue.Stats().Durable:
		// It has the events still, and delivers them again when it is next opened.
	case safe:
		c.commit(leases)
	default:
		rollback(leases)
	}
}

// copyInto appends a copy of e, which outlives e's lease, to batch.
func copyInto(batch *event.Batch, e event.Event) *event.Event {
	batch.Add(append(batch.NewHeaders(len(e.Headers)), e.Headers...), batch.Copy(e.Body))
	return &batch.Events[len(batch.Events)-1]
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
