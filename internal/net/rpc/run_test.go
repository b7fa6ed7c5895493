package rpc

import (
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

func TestASlowSourcePassesOverTheRestOfARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r run
		var taken []bool
		for _, order := range []Order{Alone, Follows, Follows, Follows, Follows, Alone, Follows} {
			err := r.admit(t.Context(), Request{Batch: flume.NewBatch(0), Extras: Extras{Order: order}}, func() error {
				time.Sleep(900 * time.Millisecond)
				return nil
			})
			taken = append(taken, err == nil)
		}
		expect.Equal(t, taken, true, true, true, false, false, true, true)
	})
}

func TestAStopExpectsCallsBehindTheFirstOfARunToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r run
		var expected []bool
		for _, order := range []Order{Asks, Alone, Follows, Alone} {
			expect.NoError(t, r.admit(t.Context(), Request{Extras: Extras{Order: order}}, func() error { return nil }))
			expected = append(expected, r.mayGoOn())
		}
		time.Sleep(time.Second)
		expect.Equal(t, append(expected, r.mayGoOn()), false, false, true, true, false)
	})
}

// widestWindow returns the most calls that are in flight within a minute, on a link to a peer that takes each after the other.
func widestWindow(roundTrip, perCall time.Duration, bytes int) (most int) {
	var w window
	var answers []time.Time
	for began, free := time.Now(), time.Now(); time.Since(began) < time.Minute; answers = answers[1:] {
		for w.hasRoom() {
			w.sent(sentCall{time.Now(), bytes})
			free = time.Now().Add(max(time.Until(free), 0) + perCall)
			answers = append(answers, free.Add(roundTrip))
		}
		most = max(most, len(answers))
		time.Sleep(time.Until(answers[0]))
		w.answered(true)
	}
	return most
}

func TestTheWindowFitsTheLinkAndThePeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expect.Equal(t, []int{
			widestWindow(600*time.Millisecond, time.Millisecond, 20<<10),
			widestWindow(600*time.Millisecond, time.Millisecond, 1<<20),
		}, maxInFlight, 4)
		if most := widestWindow(time.Millisecond, time.Second, 20<<10); most > 5 {
			t.Errorf("a peer that takes a second over each call had %d in flight", most)
		}
	})
}
