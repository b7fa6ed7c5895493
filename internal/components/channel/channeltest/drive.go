package channeltest

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
)

// Numbered returns n events whose bodies count up from start.
func Numbered(start, n int) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		events[i].Body = fmt.Appendf(nil, "event %06d", start+i)
	}
	return events
}

// UpTo is a limit of n events of any size.
func UpTo(n int) event.Size { return event.Size{Events: n, Bytes: math.MaxInt} }

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), componenttest.Patience)
	t.Cleanup(cancel)
	return ctx
}

// Append appends events into room that is already reserved.
func Append(c components.Channel, events ...event.Event) *components.Receipt {
	receipt := components.NewReceipt()
	defer receipt.Seal()
	c.Append(components.NewPut(componenttest.Batch(events...), event.SizeOf(events), receipt))
	return receipt
}

// Put puts events and waits until they are accepted.
func Put(t testing.TB, c components.Channel, events ...event.Event) *components.Receipt {
	t.Helper()
	if err := c.Reserve(patiently(t), event.SizeOf(events), components.WaitForever); err != nil {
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
func Take(t testing.TB, c components.Channel, limit event.Size) (components.Lease, []event.Event) {
	t.Helper()
	lease, err := c.Take(patiently(t), limit)
	if err != nil {
		t.Fatalf("Take: %v", err)
	}
	events := componenttest.Clone(lease.AppendTo(nil))
	if size := event.SizeOf(events); size != lease.Size() || size.Events == 0 || size.Events > 1 && !size.Within(limit) {
		t.Fatalf("a lease of %+v says it is %+v, for the limit %+v", size, lease.Size(), limit)
	}
	return lease, events
}

// Drain takes and commits n events.
func Drain(t testing.TB, c components.Channel, n int) []event.Event {
	t.Helper()
	var all []event.Event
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
	case <-time.After(componenttest.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
}
