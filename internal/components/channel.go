package components

import (
	"context"
	"errors"

	"flume-agent/internal/event"
)

// Errors of channels.
var (
	ErrFull   = errors.New("the channel is full")
	ErrClosed = errors.New("the channel is closed")
)

// Wait says how long a reservation waits for room.
type Wait int

// The ways to wait.
const (
	NoWait Wait = iota
	WaitKeepAlive
	WaitForever
)

// Channel is a queue of events, safe for concurrent use. The agent keeps the
// standard counters. Package channeltest holds the conformance suite.
//
// Close abandons the puts that are not yet safe.
type Channel interface {
	Lifecycle

	// Reserve sets room aside for one Append or Unreserve of that size. Waiters
	// are served in order of arrival, and a size larger than the whole channel
	// waits for an empty one. A wait that runs out gives an error wrapping ErrFull.
	Reserve(ctx context.Context, size event.Size, wait Wait) error
	Unreserve(size event.Size)
	// Append queues a put into reserved room and does not wait for I/O. It cannot
	// fail: the channel keeps trying to store the put until it is closed.
	Append(put Put)

	// Take waits for an event, then leases what is at hand up to limit and the
	// channel's transactionCapacity. The first event is leased whatever its size.
	Take(ctx context.Context, limit event.Size) (Lease, error)
	// TryTake is Take without the wait. It returns nil if nothing is at hand.
	TryTake(limit event.Size) Lease

	// Stats is cheap, and may be called at any time, also before Open and after Close.
	Stats() ChannelStats
}

// ChannelStats is a channel's present fill and its fixed traits.
type ChannelStats struct {
	// Held counts the events put and not yet committed, as far as the channel knows.
	Held int
	// Capacity is the most that one reservation can get without an empty channel.
	Capacity event.Size
	// Durable says that accepted events outlive the process.
	Durable bool
	// Shared says that the queue lives elsewhere, so Capacity bounds only the
	// puts on their way there and a stop does not drain it.
	Shared bool
}

// Resizable is a channel that can take new settings while it runs.
type Resizable interface {
	// Resize adopts the settings of next, which is built and never opened. If
	// they need another instance it changes nothing and returns false.
	Resize(next Channel) bool
}

// Lease is events on loan to a sink. They count against the channel's capacity
// until one call of Commit or Rollback ends the lease. Leases end in any order.
type Lease interface {
	Size() event.Size
	// AppendTo appends the events to dst. They are valid until the lease ends.
	AppendTo(dst []event.Event) []event.Event
	// Commit removes the events for good.
	Commit()
	// Rollback returns the events to their place in the queue.
	Rollback()
}

// Put is one channel's share of a source's batch. The channel owns a reference
// to Batch, and settles the put exactly once: by Accepted and later Safe, or by
// Abandon in place of either.
type Put struct {
	Batch *event.Batch
	Size  event.Size

	receipt  *Receipt
	accepted bool
}

// NewPut returns a put that holds up receipt, which is nil for an optional channel.
func NewPut(batch *event.Batch, size event.Size, receipt *Receipt) Put {
	receipt.adjust(+1, +1, nil)
	return Put{Batch: batch, Size: size, receipt: receipt}
}

// Accepted says that the events are queued and, in a durable channel, stored.
func (p *Put) Accepted() {
	p.accepted = true
	p.receipt.adjust(-1, 0, nil)
}

// Safe says that a crash can no longer lose the events.
func (p *Put) Safe() { p.receipt.adjust(0, -1, nil) }

// Abandon says that the events will never be safe.
func (p *Put) Abandon(cause error) {
	if p.accepted {
		p.receipt.adjust(0, -1, cause)
	} else {
		p.receipt.adjust(-1, -1, cause)
	}
}
