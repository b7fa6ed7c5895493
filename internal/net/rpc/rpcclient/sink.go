package rpcclient

import (
	"cmp"
	"context"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/once"
)

// maxCallBytes cuts a batch of large events into calls that every peer takes:
// Thrift's default limit on a frame is under 16 MiB.
const maxCallBytes = 4 << 20

// Sink writes through a client, one call at a time.
type Sink struct {
	env           *flume.Env
	client        rpc.Client
	batchSize     int
	resetInterval time.Duration
	lastReset     time.Time
}

// Open implements flume.Sink. The first Write connects.
func (*Sink) Open(context.Context) error { return nil }

// Close implements flume.Sink.
func (s *Sink) Close(context.Context) error {
	s.client.Reset()
	return nil
}

// Batching implements flume.Sink.
func (s *Sink) Batching() flume.Batching { return flume.Batching{Size: s.batchSize} }

// Write implements flume.Sink.
func (s *Sink) Write(ctx context.Context, events []flume.Event) error {
	if s.resetInterval > 0 && time.Since(s.lastReset) >= s.resetInterval {
		s.client.Reset()
		// Counted from the end of this batch, so that finding a live host cannot use up the interval.
		defer func() { s.lastReset = time.Now() }()
	}
	for sent := 0; sent < len(events); {
		n, _ := wire.Fit(events[sent:min(sent+s.batchSize, len(events))], maxCallBytes)
		stamp := s.stamp(sent, sent+n)
		n = cmp.Or(stamp.Len(), n)
		if err := s.client.Call(ctx, events[sent:sent+n], stamp); err != nil {
			return undelivered(sent, len(events), err)
		}
		sent += n
	}
	return nil
}

// stamp identifies the events of this Write from start on, and may stop short of end. Only a file channel's have identities.
func (s *Sink) stamp(start, end int) once.Stamp {
	if s.env.Queue == nil {
		return once.Stamp{}
	}
	return once.NewStamp(s.env.Queue.Ranges().Slice(start, end), s.env.Queue)
}

// undelivered keeps the events before sent from being repeated.
func undelivered(sent, total int, err error) error {
	if sent == 0 {
		return err
	}
	var rest flume.EventErrors
	for i := sent; i < total; i++ {
		rest = append(rest, flume.EventError{Index: i, Err: err})
	}
	return rest
}
