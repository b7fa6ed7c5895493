// Package queue is the contract between the agent and its channels. It is not public.
package queue

import (
	"context"
	"errors"

	"flume-agent/flume"
)

// ErrClosed says that a channel is closed.
var ErrClosed = errors.New("the channel is closed")

// Wait says how long a reservation waits for room.
type Wait int

// The ways to wait.
const (
	NoWait Wait = iota
	WaitKeepAlive
	WaitForever
	// PastCapacity takes the room at once, whether or not there is any. It is
	// for events that are in memory already, and have nowhere else to go.
	PastCapacity
)

// Channel is a queue of events, safe for concurrent use. The agent keeps the
// standard counters. Package queuetest holds the conformance suite.
//
// Close abandons, oldest first, the puts that are not yet safe. Leases may end after it.
type Channel interface {
	flume.Lifecycle

	// Reserve sets room aside for one Append or Unreserve of that size. Waiters
	// are served in order of arrival, and a size larger than the whole channel
	// waits for an empty one. A wait that runs out gives an error wrapping flume.ErrFull.
	Reserve(ctx context.Context, size Size, wait Wait) error
	Unreserve(size Size)
	// SetAside says how much of what is leased will not come back soon. To a
	// large reservation, a channel that holds nothing else is empty, unless that fills it.
	SetAside(size Size)
	// Append queues a put into reserved room and does not wait for I/O. It cannot
	// fail: the channel keeps trying to store the put until it is closed.
	Append(put Put)

	// Take waits for an event, then leases what is at hand up to limit and the
	// channel's transactionCapacity. The first event is leased whatever its size.
	Take(ctx context.Context, limit Size) (Lease, error)
	// TryTake is Take without the wait. It returns nil if nothing is at hand.
	TryTake(limit Size) Lease
	// View returns a view of the events that are held now. It is nil if the queue is shared.
	View() View

	// Resize adopts the settings of next, which is built and never opened. If
	// they need another instance it changes nothing and returns false.
	Resize(next Channel) bool

	// Log returns nil unless this is an open file channel.
	Log() Log

	// Stats is cheap, and may be called at any time, also before Open and after Close.
	Stats() ChannelStats
	// Backlog is for the metrics, and may cost more than Stats. It may be called at any time after Open.
	Backlog() Backlog
}

// ChannelStats is a channel's present fill and its fixed traits.
type ChannelStats struct {
	// Held counts the events put and not yet committed, as far as the channel knows.
	Held int
	// Capacity is the most that one reservation can get without an empty channel.
	Capacity Size
	// Durable says that accepted events outlive the process.
	Durable bool
	// Shared says that the queue lives elsewhere, so Capacity bounds only the
	// puts on their way there and a stop does not drain it.
	Shared bool
}

// Lease is events that a sink has taken. They count against the channel's capacity
// until one call of Commit or Rollback ends the lease. Leases end in any order.
type Lease interface {
	Size() Size
	// AppendTo appends the events to dst. They are valid until the lease ends.
	AppendTo(dst []flume.Event) []flume.Event
	// AppendRanges adds the events' identities to dst, if the channel has a Log.
	AppendRanges(dst flume.Ranges) flume.Ranges
	// Split moves the picked events to a new lease. That has its own copies of them,
	// so that it keeps no other event in memory. A lease left empty need not be ended.
	Split(picked Mask) Lease
	// Commit removes the events for good.
	Commit()
	// Rollback returns the events to their place in the queue.
	Rollback()
}
