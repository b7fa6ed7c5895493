package rpc

import (
	"flume-agent/flume"
	"flume-agent/internal/net/rpc/once"
)

// Call is one appendBatch call. Its stamp may be zero.
type Call struct {
	Events []flume.Event
	Stamp  once.Stamp
}

// Calls is a queue of calls that no host has accepted yet.
type Calls interface {
	// Peek returns the call after the first n, if there is one. Asking for any but the first may add calls to the queue.
	Peek(n int) (Call, bool)
	// Accepted removes the first call.
	Accepted()
	// Trim gives up the calls that can be left for later, and keeps Peek from adding more. The first call stays.
	Trim()
}

// oneCall is a queue that never grows.
type oneCall struct {
	call     Call
	accepted bool
}

// One returns a queue of one call.
func One(events []flume.Event, stamp once.Stamp) Calls { return &oneCall{call: Call{events, stamp}} }

func (c *oneCall) Peek(n int) (Call, bool) { return c.call, n == 0 && !c.accepted }
func (c *oneCall) Accepted()               { c.accepted = true }
func (*oneCall) Trim()                     {}
