package queuetest

import (
	"testing"

	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// putLater puts two events at a later time than any before, and returns a time that only those before it precede.
func putLater(t *testing.T, c *subject, start int) (notBefore queue.PutTime) {
	t.Helper()
	last := queue.Now()
	expect.Eventually(t, "the clock to move", func() bool { return queue.Now() > last })
	Put(t, c, Numbered(start, 2)...)
	return last + 1
}

func backlogFollowsTheOldestEvent(t *testing.T, c *subject) {
	first, second := putLater(t, c, 0), putLater(t, c, 2)
	whole := c.Backlog()
	if whole.Oldest < first || whole.Oldest >= second || whole.Bytes <= 0 {
		t.Fatalf("the backlog is %+v, after puts from %d and from %d", whole, first, second)
	}
	lease, _ := Take(t, c, UpTo(3))
	stuck := lease.Split(queue.Mask{true, false, false})
	lease.Commit()
	if part := c.Backlog(); part.Oldest != whole.Oldest || part.Bytes >= whole.Bytes {
		t.Errorf("the backlog goes from %+v to %+v while its oldest event is leased", whole, part)
	}
	stuck.Rollback()
	expect.Equal(t, []queue.PutTime{c.Backlog().Oldest}, whole.Oldest)
	Drain(t, c, 1)
	if oldest := c.Backlog().Oldest; oldest < second {
		t.Errorf("the oldest put is at %d, when only one from %d is left", oldest, second)
	}
	Drain(t, c, 1)
	if empty := c.Backlog(); empty.Oldest != 0 || empty.Bytes != 0 {
		t.Errorf("an empty channel has the backlog %+v", empty)
	}
}

func backlogOutlivesClose(t *testing.T, c *subject) {
	putLater(t, c, 0)
	putLater(t, c, 2)
	Drain(t, c, 2)
	before := c.Backlog().Oldest
	c.reopen()
	expect.Eventually(t, "the same oldest put", func() bool { return c.Backlog().Oldest == before })
}
