package once

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func mustBe(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestOnlyNewEventsOfAResendGoIn(t *testing.T) {
	c := newCollector(t)
	c.send(stamp(1, 0, 1, 3), stamp(1, 0, 1, 3), stamp(1, 0, 6, 7), stamp(1, 0, 0, 4, 5, 8), stamp(2, 0, 1, 2))
	c.expect("1:1", "1:2", "1:6", "1:0", "1:3", "1:5", "1:7", "2:1")
	if n := c.rig.Metrics.Value("EventRepeatDropCount"); n != 5 {
		t.Errorf("%v repeats were counted, want 5", n)
	}
}

func TestARefusedCallIsNotRemembered(t *testing.T) {
	c := newCollector(t)
	c.send(stamp(1, 0, 0, 1))
	c.out.Full.Store(true)
	mustBe(t, c.offer(stamp(1, 0, 1, 2)), flume.ErrFull)
	c.out.Full.Store(false)
	c.send(stamp(1, 0, 2, 3))
	c.open(nil)
	c.send(stamp(1, 0, 0, 3))
	c.expect("1:0", "1:2", "1:1")
}

type panicking struct{ flume.Output }

func (panicking) Offer(context.Context, *flume.Batch, flume.Call) error { panic("in the offer") }

func TestAPanicEndsTheFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := newCollector(t), stamp(1, 0, 0, 1)
		if routine.Guard(func() error { return c.Offer(t.Context(), panicking{}, batchOf(s), flume.AppendBatch, s) }) == nil {
			t.Fatal("no panic")
		}
		c.send(s)
		c.expect("1:0")
	})
}

func TestAResendWaitsForItsFirstTry(t *testing.T) {
	for name, outcome := range map[string]error{"that succeeds": nil, "that fails": flume.ErrFull} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCollector(t)
				first := c.start(stamp(1, 0, 0, 2))
				synctest.Wait()
				resend := c.start(stamp(1, 0, 1, 3))
				c.send(stamp(1, 0, 3, 4))
				synctest.Wait()
				if resend.batch != nil {
					t.Fatal("the resend did not wait")
				}
				mustBe(t, first.end(outcome), outcome)
				synctest.Wait()
				expect.NoError(t, resend.end(nil))
				if outcome == nil {
					c.expect("1:3", "1:0", "1:1", "1:2")
				} else {
					c.expect("1:3", "1:1", "1:2")
				}
			})
		})
	}
}

// undecide ends a call's offer as undecided, and returns the function that decides it.
func undecide(call *slowCall) (decide func(stored bool)) {
	receipt := queue.NewReceipt()
	put := queue.NewPut(flume.NewBatch(0), queue.Size{}, receipt)
	receipt.Seal()
	_ = call.end(flume.UndecidedError{Receipt: receipt})
	return func(stored bool) {
		if stored {
			call.store()
			put.Accepted()
		} else {
			put.Abandon()
		}
	}
}

func TestAResendWaitsForAnUndecidedOfferEvenAfterAReload(t *testing.T) {
	for _, stored := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			c, s := newCollector(t), stamp(1, 0, 0, 1)
			first := c.start(s)
			synctest.Wait()
			decide := undecide(first)
			c.open(c.Receiver)
			mustBe(t, c.offer(s), errBusy)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			mustBe(t, c.Offer(ctx, &c.out, batchOf(s), flume.AppendBatch, s), context.DeadlineExceeded)
			c.expect()

			time.AfterFunc(time.Second, func() { decide(stored) })
			c.send(s)
			c.expect("1:0")
		})
	}
}

func TestConcurrentCallsHaveCursorsOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCollector(t)
		c.send(stamp(1, 0, 0, 1))
		var calls []*slowCall
		for n := range uint64(3) {
			calls = append(calls, c.start(stamp(1, 0, n+1, n+2)))
			synctest.Wait()
		}
		expect.NoError(t, calls[2].end(nil), calls[0].end(nil))
		mustBe(t, calls[1].end(flume.ErrFull), flume.ErrFull)
		c.open(nil)
		c.send(stamp(1, 0, 0, 4))
		c.expect("1:0", "1:3", "1:1", "1:2")
	})
}

func TestWithoutFileChannelsOnlyACrashForgets(t *testing.T) {
	c, s := newCollector(t), stamp(1, 0, 0, 1)
	c.out.Cursors = nil
	c.send(s, s)
	c.Receiver = Open(flumetest.NewRig(t, "").Env, c.Receiver)
	c.send(s)
	c.expect("1:0")
	c.Receiver = Open(flumetest.NewRig(t, "").Env, nil)
	c.send(s)
	c.expect("1:0", "1:0")
}

func TestForgottenEventsGoInOnlyIfTheirSenderConfirmsThem(t *testing.T) {
	for _, crash := range []bool{false, true} {
		c, old := newCollector(t), stamp(1, 0, 0, 1)
		c.send(old, stamp(1, 5, 5, 6), stamp(1, 5, 6, 7))
		if crash {
			c.open(nil)
		}
		mustBe(t, c.offer(old), ErrStale)
		mustBe(t, c.offer(stamp(1, 0, 4, 8)), ErrStale)
		c.expect("1:0", "1:5", "1:6")

		c.send(old.Confirmed(), old, stamp(1, 1, 4, 8))
		c.expect("1:0", "1:5", "1:6", "1:0", "1:4", "1:7")
	}
}

func TestOnlyItsOwnUnfinishedPutsAreVoided(t *testing.T) {
	for key, want := range map[string]bool{"hop7": true, "inode 7": false, "7": false} {
		c := newCollector(t)
		c.out.Cursors = &flumetest.Cursors{Keep: true, Torn: []flume.Cursor{Unstamped, {Key: key}}}
		c.open(nil)
		if c.out.Cursors.Voided != want {
			t.Errorf("with the key %q, voided is %t", key, !want)
		}
	}
}

func TestCursorsThatItCannotReadAreDropped(t *testing.T) {
	c := newCollector(t)
	c.out.Cursors.Store(flume.Cursor{Key: "hop3", Value: "\x02 of a later version"})
	c.out.Cursors.Store(flume.Cursor{Key: "inode 7", Value: string(stamp(1, 0, 0, 1).Append(nil))})
	c.open(nil)
	expect.Equal(t, c.out.Cursors.Stored())
	c.send(stamp(1, 0, 0, 1))
	c.expect("1:0")
}
