package rpcclient

import (
	"context"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
)

// Sink writes through a client.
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
	calls := newCallQueue(events, s.batchSize, s.env)
	return calls.verdict(s.client.Call(ctx, calls))
}
