package channeltest

import (
	"slices"
	"testing"

	"flume-agent/internal/components"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
)

func mask(length int, picked ...int) event.Mask {
	m := make(event.Mask, length)
	for _, i := range picked {
		m[i] = true
	}
	return m
}

func splitLeasesEndApart(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 4)...)
	Put(t, c, Numbered(4, 4)...)
	lease, events := Take(t, c, UpTo(8))
	if len(events) < 3 {
		t.Fatalf("took only %d events", len(events))
	}
	last := len(events) - 1
	ends := lease.Split(mask(len(events), 0, last))
	ct.Equal(t, ct.Bodies(lease.AppendTo(nil)), ct.Bodies(events[1:last])...)
	lease.Commit()
	want := []event.Event{events[0], events[last]}
	ct.Equal(t, ct.Bodies(ends.AppendTo(nil)), ct.Bodies(want)...)
	if ends.Size() != event.SizeOf(want) {
		t.Fatalf("the new lease says it is %+v", ends.Size())
	}
	ends.Rollback()
	c.expect(t, append(want, slices.DeleteFunc(Numbered(0, 8), func(e event.Event) bool {
		return slices.Contains(ct.Bodies(events), string(e.Body))
	})...)...)
}

func splitFreesTheOthersRoom(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 10)...)
	lease, _ := Take(t, c, UpTo(10))
	stuck := lease.Split(mask(10, 5))
	lease.Commit()
	c.expectRoom(t, 9, nil)
	c.expectRoom(t, 10, components.ErrFull)
	c.SetAside(stuck.Size())
	c.expectRoom(t, 10, nil)
	if held := c.Stats().Held; held != 1 {
		t.Fatalf("holds %d events", held)
	}
}

func pastCapacityNeverWaits(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 10)...)
	if err := c.Reserve(patiently(t), event.SizeOf(Numbered(10, 15)), components.PastCapacity); err != nil {
		t.Fatal(err)
	}
	Append(c, Numbered(10, 15)...)
	c.expectRoom(t, 1, components.ErrFull)
	c.expect(t, Numbered(0, 25)...)
	c.expectRoom(t, 10, nil)
}

func splitCommitOutlivesClose(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 9)...)
	lease, events := Take(t, c, UpTo(9))
	lease.Split(mask(9, 2, 3, 7))
	lease.Commit()
	c.reopen()
	c.expect(t, events[2], events[3], events[7])
}

func closeReturnsWhatIsNotSafe(t *testing.T, c *subject) {
	var returned []components.Put
	receipt := components.NewReceipt()
	for _, events := range [][]event.Event{Numbered(0, 4), Numbered(4, 4)} {
		put := components.NewPut(ct.Batch(events...), event.SizeOf(events), receipt)
		put.Return = func(p components.Put) { returned = append(returned, p) }
		if err := c.Reserve(patiently(t), put.Size, components.NoWait); err != nil {
			t.Fatal(err)
		}
		c.Append(put)
	}
	receipt.Seal()
	Drain(t, c, 3)
	c.reopen()
	for _, put := range returned {
		if err := c.Reserve(patiently(t), put.Size, components.PastCapacity); err != nil {
			t.Fatal(err)
		}
		c.Append(put)
	}
	if receipt.IsSafe() {
		t.Fatal("safe with events still queued")
	}
	c.expect(t, Numbered(3, 5)...)
	if !receipt.IsSafe() {
		t.Fatalf("not safe once the next channel has delivered: %v", receipt.Err())
	}
}
