// Package queuetest is the conformance suite of every channel, in parts by capability.
package queuetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// Suite describes the channel under test.
type Suite struct {
	// Store makes empty storage, and returns a function that opens a channel on it
	// with the given keys added. The suite closes the channel. The keys are
	// capacity and keep-alive, for a bounded channel only, and transactionCapacity.
	Store func(t *testing.T) (open func(keys string) queue.Channel)
	// Ordered says that events leave in the order of their puts.
	Ordered bool
	// Bounded says that capacity counts events until they are committed.
	Bounded bool
	// Durable says that events outlive Close.
	Durable bool
}

// subject is a channel under test.
type subject struct {
	queue.Channel
	suite  Suite
	reopen func()
}

// Run runs the parts that apply.
func (s Suite) Run(t *testing.T) {
	const roomy, tight = "capacity = 10000\nkeep-alive = 0\n", "capacity = 10\nkeep-alive = 0\n"
	for _, part := range []struct {
		name    string
		applies bool
		keys    string
		run     func(*testing.T, *subject)
	}{
		{"KeepsBytes", true, roomy, keepsBytes},
		{"TakeKeepsToLimits", true, roomy, takeKeepsToLimits},
		{"TakeWaitsForAnEvent", true, roomy, takeWaitsForAnEvent},
		{"RollbackDeliversAgain", true, roomy, rollbackDeliversAgain},
		{"ConcurrentUseLosesNothing", true, roomy, concurrentUseLosesNothing},
		{"RollbackRestoresOrder", s.Ordered, roomy, rollbackRestoresOrder},
		{"LeasesCountAgainstCapacity", s.Bounded, tight, leasesCountAgainstCapacity},
		{"OversizedPutWaitsForAnEmptyChannel", s.Bounded, tight, oversizedPutWaits},
		{"SplitLeasesEndApart", true, roomy, splitLeasesEndApart},
		{"SplitFreesTheOthersRoom", s.Bounded, tight, splitFreesTheOthersRoom},
		{"BacklogFollowsTheOldestEvent", s.Bounded, roomy, backlogFollowsTheOldestEvent},
		{"BacklogOutlivesClose", s.Durable && s.Bounded, roomy, backlogOutlivesClose},
		{"ViewShowsWhatIsHeldAndTakesNothing", s.Bounded, roomy, viewShowsWhatIsHeldAndTakesNothing},
		{"ViewsLeaseTakesNoRoom", s.Bounded, tight, viewsLeaseTakesNoRoom},
		{"ViewTakesFromAnywhere", s.Bounded, roomy, viewTakesFromAnywhere},
		{"PastCapacityNeverWaits", s.Bounded, tight, pastCapacityNeverWaits},
		{"SplitCommitOutlivesClose", s.Durable && s.Ordered, roomy, splitCommitOutlivesClose},
		{"CloseReturnsWhatIsNotSafe", !s.Durable, roomy, closeReturnsWhatIsNotSafe},
		{"SafeOnlyWhenCommitted", !s.Durable, roomy, safeOnlyWhenCommitted},
		{"UncommittedEventsOutliveClose", s.Durable, roomy, uncommittedEventsOutliveClose},
		{"CommitsOutOfOrderOutliveClose", s.Durable && s.Ordered, roomy, commitsOutOfOrderOutliveClose},
	} {
		if !part.applies {
			continue
		}
		t.Run(part.name, func(t *testing.T) {
			keys := "transactionCapacity = 10\n"
			if s.Bounded {
				keys += part.keys
			}
			open := s.Store(t)
			c := &subject{Channel: open(keys), suite: s}
			shut := func() {
				if err := c.Close(context.Background()); err != nil {
					t.Errorf("Close: %v", err)
				}
			}
			c.reopen = func() {
				shut()
				c.Channel = open(keys)
			}
			defer shut()
			part.run(t, c)
		})
	}
}

// expect drains the channel and compares, in order if the channel keeps it.
func (c *subject) expect(t *testing.T, want ...flume.Event) {
	t.Helper()
	got, wanted := flumetest.Texts(Drain(t, c, len(want))), flumetest.Texts(want)
	if !c.suite.Ordered {
		slices.Sort(got)
		slices.Sort(wanted)
	}
	expect.Equal(t, got, wanted...)
	if lease := c.TryTake(UpTo(1)); lease != nil {
		t.Fatalf("left over: %q", flumetest.Bodies(lease.AppendTo(nil)))
	}
}

func keepsBytes(t *testing.T, c *subject) {
	events := []flume.Event{
		flumetest.Event("plain"), flumetest.Event("", "a", "1"),
		flumetest.Event("\x00\xff\n", "empty", "", "città", "北京 🌊"), flumetest.Event(strings.Repeat("x", 300_000)),
	}
	Put(t, c, events...)
	c.expect(t, events...)
}

func takeKeepsToLimits(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 50)...)
	for _, step := range []struct {
		limit queue.Size
		most  int
	}{{UpTo(3), 3}, {UpTo(1000), 10}, {queue.Size{Events: 9, Bytes: queue.SizeOf(Numbered(0, 2)).Bytes + 1}, 2}, {queue.Size{Events: 9, Bytes: 1}, 1}} {
		lease, events := Take(t, c, step.limit)
		lease.Commit()
		if len(events) > step.most || c.suite.Ordered && len(events) != step.most {
			t.Fatalf("took %d events with the limit %+v, want %d", len(events), step.limit, step.most)
		}
	}
}

func takeWaitsForAnEvent(t *testing.T, c *subject) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := c.Take(ended, UpTo(1)); !errors.Is(err, context.Canceled) {
		t.Fatalf("Take on an empty channel: %v", err)
	}
	taken := make(chan struct{})
	go func() {
		if lease, err := c.Take(patiently(t), UpTo(10)); err == nil {
			lease.Commit()
			close(taken)
		}
	}()
	Put(t, c, Numbered(0, 1)...)
	await(t, "the take", taken)
}

func rollbackDeliversAgain(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 8)...)
	lease, _ := Take(t, c, UpTo(5))
	lease.Rollback()
	c.expect(t, Numbered(0, 8)...)
}

func rollbackRestoresOrder(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 5)...)
	Put(t, c, Numbered(5, 7)...)
	first, a := Take(t, c, UpTo(3))
	second, b := Take(t, c, UpTo(3))
	third, _ := Take(t, c, UpTo(3))
	first.Rollback()
	third.Rollback()
	second.Commit()
	c.expect(t, slices.Delete(Numbered(0, 12), len(a), len(a)+len(b))...)
}

func concurrentUseLosesNothing(t *testing.T, c *subject) {
	const putters, puts, each = 4, 20, 7
	ctx, done := context.WithCancel(patiently(t))
	defer done()
	var workers sync.WaitGroup
	var mu sync.Mutex
	var got []string
	for p := range putters {
		workers.Go(func() {
			for i := range puts {
				if events := Numbered((p*puts+i)*each, each); c.Reserve(ctx, queue.SizeOf(events), queue.WaitForever) == nil {
					Append(c, events...)
				}
			}
		})
		workers.Go(func() {
			for i := 0; ; i++ {
				lease, err := c.Take(ctx, UpTo(p+3))
				if err != nil {
					return
				}
				if i%3 == 0 {
					lease.Rollback()
					continue
				}
				mu.Lock()
				got = append(got, flumetest.Bodies(lease.AppendTo(nil))...)
				lease.Commit()
				if len(got) >= putters*puts*each {
					done()
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.Sort(got)
	expect.Equal(t, got, flumetest.Bodies(Numbered(0, putters*puts*each))...)
}

func (c *subject) expectRoom(t *testing.T, events int, want error) {
	t.Helper()
	size := queue.Size{Events: events, Bytes: events}
	err := c.Reserve(patiently(t), size, queue.WaitKeepAlive)
	if !errors.Is(err, want) {
		t.Fatalf("reserving %d events gave %v, want %v", events, err, want)
	}
	if err == nil {
		c.Unreserve(size)
	}
}

func leasesCountAgainstCapacity(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 9)...)
	lease, _ := Take(t, c, UpTo(4))
	c.expectRoom(t, 1, nil)
	c.expectRoom(t, 2, flume.ErrFull)
	lease.Commit()
	c.expectRoom(t, 5, nil)
	c.expectRoom(t, 6, flume.ErrFull)
	if stats := c.Stats(); stats.Held != 5 || stats.Capacity.Events != 10 || stats.Durable != c.suite.Durable {
		t.Fatalf("stats are %+v", stats)
	}
}

func oversizedPutWaits(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 1)...)
	c.expectRoom(t, 25, flume.ErrFull)
	Drain(t, c, 1)
	Put(t, c, Numbered(1, 25)...)
	c.expect(t, Numbered(1, 25)...)
}

func safeOnlyWhenCommitted(t *testing.T, c *subject) {
	receipt := Put(t, c, Numbered(0, 4)...)
	Drain(t, c, 3)
	if receipt.IsSafe() {
		t.Fatal("safe with an event still queued")
	}
	Drain(t, c, 1)
	if !receipt.IsSafe() {
		t.Fatal("not safe with every event committed")
	}
	receipt = Put(t, c, Numbered(0, 4)...)
	c.reopen()
	await(t, "the put to be abandoned", receipt.Safe())
	if !errors.Is(receipt.Err(), queue.ErrClosed) {
		t.Fatalf("an abandoned put has the error %v", receipt.Err())
	}
}

func uncommittedEventsOutliveClose(t *testing.T, c *subject) {
	await(t, "the put to be safe", Put(t, c, Numbered(0, 8)...).Safe())
	Drain(t, c, 8)
	await(t, "the put to be safe", Put(t, c, Numbered(8, 8)...).Safe())
	lease, _ := Take(t, c, UpTo(3))
	lease.Rollback()
	c.reopen()
	c.expect(t, Numbered(8, 8)...)
}

func commitsOutOfOrderOutliveClose(t *testing.T, c *subject) {
	Put(t, c, Numbered(0, 9)...)
	first, _ := Take(t, c, UpTo(3))
	second, _ := Take(t, c, UpTo(3))
	second.Commit()
	first.Rollback()
	c.reopen()
	c.expect(t, slices.Concat(Numbered(0, 3), Numbered(6, 3))...)
}
