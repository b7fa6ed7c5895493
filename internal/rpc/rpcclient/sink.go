package rpcclient

import (
	"context"
	"time"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/rpc"
)

// maxCallBytes cuts a batch of large events into calls that every peer takes:
// Thrift's default limit on a frame is under 16 MiB.
const maxCallBytes = 4 << 20

// Sink writes through a client, one call at a time.
type Sink struct {
	client        rpc.Client
	batchSize     int
	resetInterval time.Duration
	lastReset     time.Time
}

// Open implements components.Sink. The first Write connects.
func (*Sink) Open(context.Context) error { return nil }

// Close implements components.Sink.
func (s *Sink) Close() error {
	s.client.Reset()
	return nil
}

// Batching implements components.Sink.
func (s *Sink) Batching() components.Batching { return components.Batching{Size: s.batchSize} }

// Write implements components.Sink.
func (s *Sink) Write(ctx context.Context, events []event.Event) error {
	if s.resetInterval > 0 && time.Since(s.lastReset) >= s.resetInterval {
		s.client.Reset()
		// Counted from the end of this batch, so that finding a live host cannot use up the interval.
		defer func() { s.lastReset = time.Now() }()
	}
	for sent := 0; sent < len(events); {
		n := max(1, event.Fit(events[sent:], event.Size{Events: s.batchSize, Bytes: maxCallBytes}).Events)
		if err := s.client.Send(ctx, events[sent:sent+n]); err != nil {
			return undelivered(sent, len(events), err)
		}
		sent += n
	}
	return nil
}

// undelivered keeps the events before sent from being repeated.
func undelivered(sent, total int, err error) error {
	if sent == 0 {
		return err
	}
	var rest components.EventErrors
	for i := sent; i < total; i++ {
		rest = append(rest, components.EventError{Index: i, Err: err})
	}
	return rest
}
