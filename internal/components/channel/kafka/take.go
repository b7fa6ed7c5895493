package kafka

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/net/kafka"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// readAhead is how much is decoded before sinks ask for it.
var readAhead = queue.Size{Events: 20_000, Bytes: 4 << 20}

// takeSide is the half of the channel that leases out what it fetches.
type takeSide struct {
	consumer  *kafka.Consumer
	decoder   *kafka.Decoder
	takeLimit int
	rollbacks *atomic.Int64

	start   sync.Once
	stop    context.CancelFunc
	fetcher routine.Group

	mu sync.Mutex
	// rolledBack is the spans that were rolled back, and unleased those never leased.
	rolledBack, unleased []span
	queued               queue.Size
	leased               queue.Leased[*lease]
	closed               bool
	// changed is closed, and dropped, when the above change. It is nil while nobody waits.
	changed chan struct{}
}

// span is neighbouring events from one partition. It holds a reference to batch.
type span struct {
	from   *kafka.Partition
	batch  *flume.Batch
	events []flume.Event
	// after has the position that follows each event.
	after []kafka.Position
	// putAt is the timestamp of the first record that was fetched with these.
	putAt queue.PutTime
	// pendingCommit is nil until the span is first leased.
	pendingCommit *pendingCommit
}

// pendingCommit holds back a partition's offset until all of a span, however it is split later, is committed.
type pendingCommit struct {
	receipt *queue.Receipt
	events  atomic.Int64
}

func newTakeSide(consumer *kafka.Consumer, o options, env *flume.Env) *takeSide {
	return &takeSide{
		consumer: consumer, decoder: kafka.NewDecoder(kafka.Decoding{FlumeFormat: o.FlumeFormat}, env), takeLimit: o.TransactionCapacity,
		rollbacks: env.Metrics.Counter("RollbackCount", "Events that sinks gave back."),
		leased:    queue.Leased[*lease]{},
		fetcher:   routine.Group{OnPanic: env.Crash},
	}
}

func (in *takeSide) startFetching() {
	ctx, stop := context.WithCancel(context.Background())
	in.stop = stop
	// Its receipts are never abandoned and receive fails only with ctx, so only stop ends this.
	in.fetcher.Go(func() { _ = in.consumer.Run(ctx, in.receive) })
}

func (in *takeSide) receive(ctx context.Context, from *kafka.Partition, records []*kgo.Record) error {
	s := span{from: from, batch: in.decoder.Decode(records), after: make([]kafka.Position, len(records))}
	s.events, s.putAt = s.batch.Events, queue.PutTime(max(records[0].Timestamp.UnixMilli(), 0))
	for i, record := range records {
		s.after[i] = kafka.After(record)
	}
	size := queue.SizeOf(s.events)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.unleased, in.queued = append(in.unleased, s), in.queued.Plus(size)
	in.announce()
	for !in.queued.Within(readAhead) {
		if err := in.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// wait gives up the lock until something changes.
func (in *takeSide) wait(ctx context.Context) error {
	if in.changed == nil {
		in.changed = make(chan struct{})
	}
	changed := in.changed
	in.mu.Unlock()
	defer in.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *takeSide) announce() {
	if in.changed != nil {
		close(in.changed)
		in.changed = nil
	}
}

func (in *takeSide) Take(ctx context.Context, limit queue.Size) (queue.Lease, error) {
	in.start.Do(in.startFetching)
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.closed {
		if l := in.lease(limit); l != nil {
			return l, nil
		}
		if err := in.wait(ctx); err != nil {
			return nil, err
		}
	}
	return nil, queue.ErrClosed
}

func (in *takeSide) TryTake(limit queue.Size) queue.Lease {
	in.start.Do(in.startFetching)
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.lease(limit)
}

func (in *takeSide) lease(limit queue.Size) queue.Lease {
	limit.Events = min(limit.Events, in.takeLimit)
	l, before := &lease{takeSide: in}, in.queued
	emptied := in.fill(l, &in.rolledBack, limit)
	if emptied {
		in.fill(l, &in.unleased, limit)
	}
	if in.queued != before {
		in.announce()
	}
	if l.spans == nil {
		return nil
	}
	in.leased.Set(l, oldest(l.spans))
	return l
}

// fill moves events from the front of a queue to l, and reports whether it emptied the queue.
// It discards those of a partition that has gone: its next owner reads them again.
func (in *takeSide) fill(l *lease, spans *[]span, limit queue.Size) bool {
	for len(*spans) > 0 {
		first := &(*spans)[0]
		size := queue.Fit(first.events, limit.Minus(l.size))
		if size.Events == 0 && l.spans != nil {
			return false
		} else if size.Events == 0 {
			size = queue.SizeOf(first.events[:1])
		}
		if part, ok := first.cutForLease(size.Events); ok {
			l.spans, l.size = append(l.spans, part), l.size.Plus(size)
		} else {
			size, first.events = queue.SizeOf(first.events), nil
		}
		in.queued = in.queued.Minus(size)
		if len(first.events) == 0 {
			first.batch.Release()
			*spans = slices.Delete(*spans, 0, 1)
		}
	}
	return true
}

// cutForLease cuts off the first n events, unless the partition is no longer ours to read.
func (s *span) cutForLease(n int) (part span, ok bool) {
	part = span{s.from, s.batch, s.events[:n], s.after[:n], s.putAt, s.pendingCommit}
	if part.pendingCommit == nil {
		part.pendingCommit = &pendingCommit{receipt: queue.NewReceipt()}
		part.pendingCommit.events.Store(int64(n))
		ok, _ = s.from.Deliver(s.after[n-1], func() (flume.Receipt, error) { return part.pendingCommit.receipt, nil })
	} else {
		ok = !s.from.Revoked()
	}
	if ok {
		s.batch.Retain()
		s.events, s.after = s.events[n:], s.after[n:]
	}
	return part, ok
}

func oldest(spans []span) (at queue.PutTime) {
	for i := range spans {
		at = at.Earlier(spans[i].putAt)
	}
	return at
}

// oldest returns the time of the oldest record that has been fetched and not committed.
func (in *takeSide) oldest() queue.PutTime {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.leased.Oldest().Earlier(oldest(in.rolledBack)).Earlier(oldest(in.unleased))
}

func (in *takeSide) close() {
	in.start.Do(func() { in.stop = func() {} })
	in.stop()
	in.fetcher.Wait()
	in.consumer.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rolledBack, in.unleased, in.closed = nil, nil, true
	in.announce()
}
