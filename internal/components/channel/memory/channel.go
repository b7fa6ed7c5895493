package memory

import (
	"context"
	"math"
	"runtime"
	"sync"

	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
)

// Channel is a queue of whole batches: a take cuts spans out of them and copies nothing.
type Channel struct {
	room *room.Room
	// ready holds a token while events may be queued. A taker that leaves some puts it back for the next.
	ready  routine.Signal
	closed chan struct{}

	mu       sync.Mutex
	maxTake  int
	queue    spans
	leased   queue.Leased[*lease]
	held     int
	puts     uint64
	isClosed bool
}

// putCost is what a put takes in memory besides its events: its batch, entry and receipt.
var putCost = queue.Size{Bytes: 768}

// New returns a channel with those settings.
func New(s Settings) *Channel {
	return &Channel{
		room:    room.New(room.Limits{Capacity: queue.Size{Events: s.Capacity, Bytes: s.byteLimit()}, KeepAlive: s.KeepAlive}),
		ready:   routine.NewSignal(),
		closed:  make(chan struct{}),
		leased:  queue.Leased[*lease]{},
		maxTake: s.TransactionCapacity,
	}
}

// Open implements queue.Channel.
func (c *Channel) Open(context.Context) error { return nil }

// Close implements queue.Channel.
func (c *Channel) Close(context.Context) error {
	c.room.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isClosed = true
	close(c.closed)
	c.queued()
	return nil
}

// Resize implements queue.Channel.
func (c *Channel) Resize(next queue.Channel) bool {
	settings, ok := next.(*Channel)
	if ok {
		c.room.SetLimits(settings.room.Limits())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.maxTake = settings.maxTake
	}
	return ok
}

// Reserve implements queue.Channel.
func (c *Channel) Reserve(ctx context.Context, size queue.Size, wait queue.Wait) error {
	return c.room.Reserve(ctx, size.Plus(putCost), wait)
}

// Unreserve implements queue.Channel.
func (c *Channel) Unreserve(size queue.Size) { c.room.Free(size.Plus(putCost)) }

// SetAside implements queue.Channel.
func (c *Channel) SetAside(size queue.Size) { c.room.SetAside(size) }

// Append implements queue.Channel.
func (c *Channel) Append(put queue.Put) {
	c.push(put)
	// With no room for a second such put, the flow stands still until the sink runs. It has been woken on this
	// thread, where it would wait for the source's next read. This way the source is the one to move to another.
	if 2*put.Size.Events > c.room.Limits().Capacity.Events {
		runtime.Gosched()
	}
}

func (c *Channel) push(put queue.Put) {
	e := newEntry(put)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isClosed {
		e.put.Accepted()
	}
	e.sequence = c.puts
	c.puts++
	c.held += put.Size.Events
	c.queue.push(&e.whole)
	c.queued()
}

// queued wakes a taker if there are events. Once the channel is closed it abandons them instead.
func (c *Channel) queued() {
	for c.isClosed && c.queue.first != nil {
		s := c.queue.pop()
		c.held -= s.size.Events
		s.abandon()
	}
	if c.queue.first != nil {
		c.ready.Send()
	}
}

// Take implements queue.Channel.
func (c *Channel) Take(ctx context.Context, limit queue.Size) (queue.Lease, error) {
	for {
		if lease := c.TryTake(limit); lease != nil {
			return lease, nil
		}
		select {
		case <-c.ready:
		case <-c.closed:
			return nil, queue.ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryTake implements queue.Channel.
func (c *Channel) TryTake(limit queue.Size) queue.Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue.first == nil {
		return nil
	}
	limit.Events = min(limit.Events, c.maxTake)
	l := &lease{channel: c}
	for c.queue.first != nil {
		s := c.queue.cut(limit.Minus(l.size), l.size.Events == 0)
		if s == nil {
			break
		}
		l.add(s)
	}
	c.leased.Set(l, l.spans.oldest())
	c.queued()
	return l
}

// Log implements queue.Channel.
func (*Channel) Log() queue.Log { return nil }

// Stats implements queue.Channel.
func (c *Channel) Stats() queue.ChannelStats {
	capacity := c.room.Limits().Capacity
	c.mu.Lock()
	defer c.mu.Unlock()
	return queue.ChannelStats{Held: c.held, Capacity: capacity}
}

// Backlog implements queue.Channel. Its bytes are those that count against byteCapacity.
func (c *Channel) Backlog() queue.Backlog {
	backlog := queue.Backlog{Bytes: int64(c.room.Used().Bytes)}
	if limit := c.room.Limits().Capacity.Bytes; limit < math.MaxInt {
		backlog.ByteCapacity = int64(limit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	backlog.Oldest = c.leased.Oldest().Earlier(c.queue.oldest())
	return backlog
}
