package memory

import (
	"context"
	"sync"

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/room"
	"flume-agent/internal/event"
)

// Channel is a queue of whole batches: a take cuts spans out of them and copies nothing.
type Channel struct {
	room *room.Room
	// ready holds a token while events may be queued. A taker that leaves some puts it back for the next.
	ready  chan struct{}
	closed chan struct{}

	mu       sync.Mutex
	maxTake  int
	queue    spans
	held     int
	puts     uint64
	isClosed bool
}

// New returns a channel with those settings.
func New(s Settings) *Channel {
	return &Channel{
		room:    room.New(room.Limits{Capacity: event.Size{Events: s.Capacity, Bytes: s.byteLimit()}, KeepAlive: s.KeepAlive}),
		ready:   make(chan struct{}, 1),
		closed:  make(chan struct{}),
		maxTake: s.TransactionCapacity,
	}
}

// Open implements components.Channel.
func (c *Channel) Open(context.Context) error { return nil }

// Close implements components.Channel.
func (c *Channel) Close() error {
	c.room.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isClosed = true
	close(c.closed)
	c.queued()
	return nil
}

// Resize implements components.Resizable.
func (c *Channel) Resize(next components.Channel) bool {
	settings, ok := next.(*Channel)
	if ok {
		c.room.SetLimits(settings.room.Limits())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.maxTake = settings.maxTake
	}
	return ok
}

// Reserve implements components.Channel.
func (c *Channel) Reserve(ctx context.Context, size event.Size, wait components.Wait) error {
	return c.room.Reserve(ctx, size, wait)
}

// Unreserve implements components.Channel.
func (c *Channel) Unreserve(size event.Size) { c.room.Free(size) }

// Append implements components.Channel.
func (c *Channel) Append(put components.Put) {
	e := &entry{put: put, open: put.Size.Events}
	e.whole = span{entry: e, size: put.Size}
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
		c.queue.pop().settle(components.ErrClosed)
	}
	if c.queue.first != nil {
		select {
		case c.ready <- struct{}{}:
		default:
		}
	}
}

// Take implements components.Channel.
func (c *Channel) Take(ctx context.Context, limit event.Size) (components.Lease, error) {
	for {
		if lease := c.TryTake(limit); lease != nil {
			return lease, nil
		}
		select {
		case <-c.ready:
		case <-c.closed:
			return nil, components.ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryTake implements components.Channel.
func (c *Channel) TryTake(limit event.Size) components.Lease {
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
		l.spans.push(s)
		l.size = l.size.Plus(s.size)
	}
	c.queued()
	return l
}

// Stats implements components.Channel.
func (c *Channel) Stats() components.ChannelStats {
	capacity := c.room.Limits().Capacity
	c.mu.Lock()
	defer c.mu.Unlock()
	return components.ChannelStats{Held: c.held, Capacity: capacity}
}

type lease struct {
	channel *Channel
	spans   spans
	size    event.Size
}

func (l *lease) Size() event.Size { return l.size }

func (l *lease) AppendTo(dst []event.Event) []event.Event {
	for s := l.spans.first; s != nil; s = s.next {
		dst = append(dst, s.events()...)
	}
	return dst
}

func (l *lease) Commit() {
	c := l.channel
	c.mu.Lock()
	for l.spans.first != nil {
		l.spans.pop().settle(nil)
	}
	c.held -= l.size.Events
	c.mu.Unlock()
	c.room.Free(l.size)
}

func (l *lease) Rollback() {
	c := l.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	for l.spans.first != nil {
		c.queue.restore(l.spans.pop())
	}
	c.queued()
}
