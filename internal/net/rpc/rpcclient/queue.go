package rpcclient

import (
	"cmp"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/once"
)

// maxCallBytes cuts a batch of large events into calls that every peer takes:
// Thrift's default limit on a frame is under 16 MiB.
const maxCallBytes = 4 << 20

// callQueue is the calls of one Write: those of its own events, and then those of the batches that it gets from the feed.
type callQueue struct {
	env       *flume.Env
	batchSize int
	calls     []queuedCall
	trimmed   bool
}

type queuedCall struct {
	rpc.Call
	// start is the place of its first event in its batch, which has total events.
	start, total int
}

func (c queuedCall) endsBatch() bool { return c.start+len(c.Events) == c.total }

func newCallQueue(events []flume.Event, batchSize int, env *flume.Env) *callQueue {
	q := &callQueue{env: env, batchSize: batchSize, trimmed: env.Feed == nil}
	var ranges flume.Ranges
	if env.Queue != nil {
		ranges = env.Queue.Ranges()
	}
	q.add(events, ranges)
	return q
}

// add cuts a batch into calls. Only a file channel's events have identities, and a stamp may not cover all that would fit.
func (q *callQueue) add(events []flume.Event, ranges flume.Ranges) {
	for start := 0; start < len(events); {
		n, _ := wire.Fit(events[start:min(start+q.batchSize, len(events))], maxCallBytes)
		stamp := once.NewStamp(ranges.Slice(start, start+n), q.env.Queue)
		n = cmp.Or(stamp.Len(), n)
		q.calls = append(q.calls, queuedCall{rpc.Call{Events: events[start : start+n], Stamp: stamp}, start, len(events)})
		start += n
	}
}

// Peek implements rpc.Calls.
func (q *callQueue) Peek(n int) (rpc.Call, bool) {
	if n > 0 && n == len(q.calls) && !q.trimmed {
		q.add(q.env.Feed.Next())
	}
	if n >= len(q.calls) {
		return rpc.Call{}, false
	}
	return q.calls[n].Call, true
}

// Accepted implements rpc.Calls.
func (q *callQueue) Accepted() {
	if q.calls[0].endsBatch() && q.env.Feed != nil {
		q.env.Feed.Delivered()
	}
	q.calls = q.calls[1:]
}

// Trim implements rpc.Calls. It keeps the rest of the first batch.
func (q *callQueue) Trim() {
	q.calls, q.trimmed = q.calls[:slices.IndexFunc(q.calls, queuedCall.endsBatch)+1], true
}

// verdict keeps the accepted part of the first batch from being repeated after err.
func (q *callQueue) verdict(err error) error {
	if err == nil || len(q.calls) == 0 || q.calls[0].start == 0 {
		return err
	}
	var rest flume.EventErrors
	for i := q.calls[0].start; i < q.calls[0].total; i++ {
		rest = append(rest, flume.EventError{Index: i, Err: err})
	}
	return rest
}
