package queuetest

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// Numbered returns n events whose bodies count up from start.
func Numbered(start, n int) []flume.Event {
	events := make([]flume.Event, n)
	for i := range events {
		events[i].Body = fmt.Appendf(nil, "event %06d", start+i)
	}
	return events
}

// UpTo is a limit of n events of any size.
func UpTo(n int) queue.Size { return queue.Size{Events: n, Bytes: math.MaxInt} }

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), expect.Patience)
	t.Cleanup(cancel)
	return ctx
}

// Append appends events into room that is already reserved.
func Append(c queue.Channel, events ...flume.Event) *queue.Receipt {
	receipt := queue.NewReceipt()
	defer receipt.Seal()
	c.Append(queue.NewPut(flumetest.Batch(events...), queue.SizeOf(events), receipt))
	return receipt
}

// Put puts events and waits until they are accepted.
func Put(t testing.TB, c queue.Channel, events ...flume.Event) *queue.Receipt {
	t.Helper()
	if err := c.Reserve(patiently(t), queue.SizeOf(events), queue.WaitForever); err != nil {
		t.Fatalf("Reserve: %v", err)
	}
	receipt := Append(c, events...)
	await(t, "the put to be accepted", receipt.Accepted())
	if err := receipt.Err(); err != nil {
		t.Fatalf("the put failed: %v", err)
	}
	return receipt
}

// Take leases events, and returns copies of them.
func Take(t testing.TB, c queue.Channel, limit queue.Size) (queue.Lease, []flume.Event) {
	t.Helper()
	lease, err := c.Take(patiently(t), limit)
	if err != nil {
		t.Fatalf("Take: %v", err)
	}
	events := flumetest.Clone(lease.AppendTo(nil))
	if size := queue.SizeOf(events); size != lease.Size() || size.Events == 0 || size.Events > 1 && !size.Within(limit) {
		t.Fatalf("a lease of %+v says it is %+v, for the limit %+v", size, lease.Size(), limit)
	}
	return lease, events
}

// Drain takes and commits n events.
func Drain(t testing.TB, c queue.Channel, n int) []flume.Event {
	t.Helper()
	var all []flume.Event
	for len(all) < n {
		lease, events := Take(t, c, UpTo(n-len(all)))
		lease.Commit()
		all = append(all, events...)
	}
	return all
}

func await(t testing.TB, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(expect.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
}
