package queuetest

import (
	"slices"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func mask(length int, picked ...int) queue.Mask {
	m := make(queue.Mask, length)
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
	expect.Equal(t, flumetest.Bodies(lease.AppendTo(nil)), flumetest.Bodies(events[1:last])...)
	lease.Commit()
	want := []flume.Event{events[0], events[last]}
	expect.Equal(t, flumetest.Bodies(ends.AppendTo(nil)), flumetest.Bodies(want)...)
	if ends.Size() != queue.SizeOf(want) {
		t.Fatalf("the new lease says it is %+v", ends.Size())
	}
	ends.Rollback()
	c.expect(t, append(want, slices.DeleteFunc(Numbered(0, 8), func(e flume.Event) bool {
		return slices.Contains(flumetest.Bodies(events), string(e.Body))
	})...)...)
}

func splitFreesTheOthersRoom(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 10)...)
	lease, _ := Take(t, c, UpTo(10))
	stuck := lease.Split(mask(10, 5))
	lease.Commit()
	c.expectRoom(t, 9, nil)
	c.expectRoom(t, 10, flume.ErrFull)
	c.SetAside(stuck.Size())
	c.expectRoom(t, 10, nil)
	if held := c.Stats().Held; held != 1 {
		t.Fatalf("holds %d events", held)
	}
}

func pastCapacityNeverWaits(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 10)...)
	if err := c.Reserve(patiently(t), queue.SizeOf(Numbered(10, 15)), queue.PastCapacity); err != nil {
		t.Fatal(err)
	}
	Append(c, Numbered(10, 15)...)
	c.expectRoom(t, 1, flume.ErrFull)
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
	var returned []queue.Put
	receipt := queue.NewReceipt()
	for _, events := range [][]flume.Event{Numbered(0, 4), Numbered(4, 4)} {
		put := queue.NewPut(flumetest.Batch(events...), queue.SizeOf(events), receipt)
		put.Return = func(p queue.Put) { returned = append(returned, p) }
		if err := c.Reserve(patiently(t), put.Size, queue.NoWait); err != nil {
			t.Fatal(err)
		}
		c.Append(put)
	}
	receipt.Seal()
	Drain(t, c, 3)
	c.reopen()
	for _, put := range returned {
		if err := c.Reserve(patiently(t), put.Size, queue.PastCapacity); err != nil {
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
