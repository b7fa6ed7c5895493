package agent

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// abandoned is the puts that a closed channel gave back: the backlog of a memory
// channel, or what a durable one could not store.
type abandoned struct {
	mu   sync.Mutex
	puts []queue.Put
	// decided says that successor, which may be nil, is known. A lease that is rolled back later goes straight there.
	decided   bool
	successor *channelUnit
	// replica says that with no successor the events are given up, even those that their sources could read again.
	replica bool
}

func (c *channelUnit) takeBack(put queue.Put) {
	c.abandoned.mu.Lock()
	defer c.abandoned.mu.Unlock()
	c.abandoned.puts = append(c.abandoned.puts, put)
	if c.abandoned.decided {
		c.passOn()
	}
}

// handOver gives the events of a closed channel to its successor. With none, it counts those that are lost.
func (c *channelUnit) handOver(successor *channelUnit, replica bool) {
	c.abandoned.mu.Lock()
	defer c.abandoned.mu.Unlock()
	c.abandoned.decided, c.abandoned.successor, c.abandoned.replica = true, successor, replica
	c.passOn()
}

func (c *channelUnit) passOn() {
	var moved, movedBytes, lost, repeatable int64
	successor := c.abandoned.successor
	for _, put := range c.abandoned.puts {
		events := int64(put.Size.Events)
		if put.Share != nil {
			put.Share.End()
			put.Share = nil
		}
		switch {
		case successor != nil:
			successor.inherit(put)
			moved, movedBytes = moved+events, movedBytes+put.Size.Content()
		case c.abandoned.replica && put.Backup == queue.UntilSafe:
			put.Discard()
			lost += events
		case put.IsOnlyCopy():
			put.Fail()
			lost += events
		default:
			put.Fail()
			repeatable += events
		}
	}
	c.abandoned.puts = nil
	if moved > 0 && successor.Activity != c.Activity {
		successor.counters.PutAttempt.Add(moved)
		successor.counters.PutSuccess.Add(moved)
		successor.counters.BytesIn.Add(movedBytes)
	}
	if moved > 0 {
		c.log.Info("handed its events to the channel that takes its place", zap.String("to", successor.Name), zap.Int64("events", moved))
	}
	if lost > 0 {
		c.Metrics.Lose(c.log, flume.Loss{Reason: flume.Stopped, Events: lost}, "events are lost: they were left undelivered in memory")
	}
	if repeatable > 0 {
		c.log.Warn("events are left undelivered in memory, and their sources will read or send them again if they still can", zap.Int64("events", repeatable))
	}
}

// inherit queues a put of the channel that this one replaces, whether or not there is room.
func (c *channelUnit) inherit(put queue.Put) {
	put.Return = c.onAbandon
	if err := c.queue.Reserve(context.Background(), put.Size, queue.PastCapacity); err != nil {
		put.Abandon()
		return
	}
	c.queue.Append(put)
}
