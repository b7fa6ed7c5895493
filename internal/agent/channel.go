package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// channelUnit is an open channel. All puts and takes pass through it, to be counted.
type channelUnit struct {
	*telemetry
	plan     *channelPlan
	instance *instance[queue.Channel]
	queue    queue.Channel
	counters metrics.Channel
	// lastReceipt lets a stop wait for the puts that are still on their way to storage.
	lastReceipt atomic.Pointer[queue.Receipt]
	// onAbandon is takeBack, made into a value once and not for each put.
	onAbandon func(queue.Put)

	abandoned abandoned
	forwarded forwarded

	// overfilled is the bytes that went past the capacity since a put last found room.
	overfilled atomic.Int64

	asideMu sync.Mutex
	aside   queue.Size
}

func openChannel(plan *channelPlan, background *routine.Group) (*channelUnit, error) {
	open, err := plan.open(surroundings{})
	if err != nil {
		return nil, err
	}
	c := &channelUnit{telemetry: plan.telemetry, plan: plan, instance: open, queue: open.component, counters: metrics.ChannelOf(plan.Metrics)}
	c.onAbandon, c.forwarded.background = c.takeBack, background
	return c, nil
}

// observe points the channel's gauges at this instance.
func (c *channelUnit) observe() {
	stats := c.queue.Stats()
	c.Durable.Store(stats.Durable)
	c.Shared.Store(stats.Shared)
	c.Metrics.GaugeFunc("ChannelSize", "Events in the channel, those that sinks have taken and not yet committed included.",
		func() float64 { return float64(c.queue.Stats().Held) })
	c.Metrics.GaugeFunc("ChannelCapacity", "The most events that the channel holds.",
		func() float64 { return float64(c.queue.Stats().Capacity.Events) })
	c.Metrics.GaugeFunc("ChannelFillPercentage", "ChannelSize as a percentage of ChannelCapacity.", func() float64 {
		stats := c.queue.Stats()
		return 100 * float64(stats.Held) / float64(max(stats.Capacity.Events, 1))
	})
	c.Metrics.GaugeFunc("ChannelBytes", "Bytes that the channel's events take, in memory or on disk.",
		func() float64 { return float64(c.queue.Backlog().Bytes) })
	c.Metrics.GaugeFunc("ChannelByteCapacity", "The most that ChannelBytes can reach, by byteCapacity or by disk space, or 0 if nothing limits it.",
		func() float64 { return float64(c.queue.Backlog().ByteCapacity) })
	c.Metrics.GaugeFunc("OldestEventAge", "Milliseconds since the oldest event in the channel was put, or 0 if it is empty.",
		func() float64 { return float64(c.queue.Backlog().Oldest.Age().Milliseconds()) })
	c.Metrics.GaugeFunc("RejectedSize", "Events in the channel that a sink has rejected, and that are not yet safe in a dead-letter channel.",
		func() float64 { return float64(c.setAside().Events) })
}

func (c *channelUnit) crashed() bool { return c.instance.crashed() }

// adopt reports whether the open channel can go on under plan, and has it do so.
func (c *channelUnit) adopt(plan *channelPlan, next successor) bool {
	old, stats := c.plan, c.queue.Stats()
	switch {
	case plan == nil, plan.ID != c.ID, c.crashed():
		return false
	case next.name != c.Name && !stats.Durable:
		return false // The name now stands for another flow, and the events follow their own.
	case stats.Shared && (old.fed != plan.fed || old.drained != plan.drained):
		return false
	}
	adopted := old.sameKeys(plan.factory)
	if !adopted {
		adopted = c.resize(plan)
	}
	if adopted {
		c.plan = plan
	}
	return adopted
}

func (c *channelUnit) resize(plan *channelPlan) bool {
	next, err := plan.next()
	return err == nil && c.queue.Resize(next.component)
}

func (c *channelUnit) close() {
	c.endForwarded()
	c.plan.close(c.instance)
	if c.crashed() {
		c.Metrics.Recover()
	}
	if stats := c.queue.Stats(); stats.Durable && !stats.Shared && stats.Held > 0 {
		c.log.Info("events stay behind on disk, until a channel opens these folders", zap.Int("events", stats.Held))
	}
}

// reserve gets room. The wait ends with either context.
func (c *channelUnit) reserve(ctx, other context.Context, size queue.Size, wait queue.Wait) error {
	err := c.queue.Reserve(ctx, size, queue.NoWait)
	if errors.Is(err, flume.ErrFull) {
		c.Wait.Begin()
		if wait != queue.NoWait {
			either, cancel := routine.Either(ctx, other)
			defer cancel()
			err = c.queue.Reserve(either, size, wait)
		}
		c.Wait.End(err == nil)
	}
	if err != nil {
		return fmt.Errorf("channel %s: %w", c.Name, err)
	}
	if c.overfilled.Load() > 0 {
		c.overfilled.Store(0)
	}
	return nil
}

// maxOverfill bounds the memory that stop after stop can take in one outage, behind senders that never pause.
const maxOverfill = 128 << 20

// overfill gets room at once, for events that have nowhere else to go.
func (c *channelUnit) overfill(size queue.Size) error {
	before := c.overfilled.Add(int64(size.Bytes)) - int64(size.Bytes)
	if onDisk := c.queue.Stats().Durable && !c.Metrics.Failing(); before > maxOverfill && !onDisk {
		return fmt.Errorf("channel %s: %w, and %d MiB past its capacity", c.Name, flume.ErrFull, maxOverfill>>20)
	}
	return c.queue.Reserve(context.Background(), size, queue.PastCapacity)
}

// append takes over the reference to batch.
func (c *channelUnit) append(batch *flume.Batch, size queue.Size, receipt *queue.Receipt, backup queue.Backup, share *queue.Share) {
	c.counters.PutSuccess.Add(int64(size.Events))
	c.counters.BytesIn.Add(size.Content())
	put := queue.NewPut(batch, size, receipt)
	put.Backup, put.Return, put.Share = backup, c.onAbandon, share
	c.queue.Append(put)
	if receipt != nil {
		c.lastReceipt.Store(receipt)
	}
}

// storing reports whether the latest put is yet to be accepted.
func (c *channelUnit) storing() bool {
	receipt := c.lastReceipt.Load()
	return receipt != nil && !routine.IsClosed(receipt.Accepted())
}

// setAside returns the size of the rejected events that are still leased.
func (c *channelUnit) setAside() queue.Size {
	c.asideMu.Lock()
	defer c.asideMu.Unlock()
	return c.aside
}

// changeAside adds to the events that are set aside, and takes away from them.
func (c *channelUnit) changeAside(more, fewer queue.Size) {
	c.asideMu.Lock()
	defer c.asideMu.Unlock()
	c.aside = c.aside.Plus(more).Minus(fewer)
	c.queue.SetAside(c.aside)
}
