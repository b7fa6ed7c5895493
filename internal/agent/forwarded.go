package agent

import (
	"context"
	"sync"
	"time"

	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// forwarded is a channel's events that have copies in a dead-letter channel, or in the target of a replay. They stay leased until those are safe.
type forwarded struct {
	background *routine.Group

	mu      sync.Mutex
	pending map[*queue.Receipt]original
	// toDisk is the latest copies that went into each durable channel, by its name.
	toDisk map[string]*queue.Receipt
}

// original is leased events, and whom to tell of their size when the leases have ended.
type original struct {
	*delivery
	ended func(queue.Size)
}

// syncWait is how long a closing channel waits for copies that are on their way to a disk.
const syncWait = time.Second

// commitWhenSafe ends d once its copies are settled. That may be after a reload.
func (c *channelUnit) commitWhenSafe(d *delivery, copies *queue.Receipt, to *channelUnit, ended func(queue.Size)) {
	f := &c.forwarded
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		f.pending, f.toDisk = map[*queue.Receipt]original{}, map[string]*queue.Receipt{}
	}
	if to.queue.Stats().Durable {
		f.toDisk[to.Name] = copies
	}
	f.pending[copies] = original{d, ended}
	f.background.Go(func() {
		<-copies.Safe()
		f.mu.Lock()
		defer f.mu.Unlock()
		c.settleForwarded(copies)
	})
}

// endForwarded ends leases while the channel can still record that. A durable
// channel takes back the events whose copies are not safe yet, and will repeat them.
func (c *channelUnit) endForwarded() {
	f := &c.forwarded
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), syncWait)
	defer cancel()
	for _, copies := range f.toDisk {
		select {
		case <-copies.Safe():
		case <-ctx.Done():
		}
	}
	for copies := range f.pending {
		if routine.IsClosed(copies.Safe()) || c.queue.Stats().Durable {
			c.settleForwarded(copies)
		}
	}
}

func (c *channelUnit) settleForwarded(copies *queue.Receipt) {
	d, ok := c.forwarded.pending[copies]
	if !ok {
		return
	}
	delete(c.forwarded.pending, copies)
	size := d.size()
	if copies.IsSafe() {
		d.commit(c)
	} else {
		d.rollback()
	}
	d.ended(size)
}
