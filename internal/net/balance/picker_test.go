package balance_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/net/balance"
	"flume-agent/internal/testing/expect"
)

func picks(p *balance.Picker, n int, unusable ...int) (got []int) {
	for range n {
		if i, ok := p.Pick(func(i int) bool { return !slices.Contains(unusable, i) }); ok {
			got = append(got, i)
		}
	}
	return got
}

func TestRoundRobinSharesADeadMembersTurnsEvenly(t *testing.T) {
	p := balance.New(balance.RoundRobin, 3, time.Minute)
	expect.Equal(t, picks(p, 4), 0, 1, 2, 0)
	p.Failed(2)
	expect.Equal(t, picks(p, 4), 1, 0, 1, 0)
	expect.Equal(t, picks(p, 1, 0, 1))
}

func TestPenaltyDoublesUpToItsCapAndThePreferredMemberReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := balance.New(balance.Priority, 2, 5*time.Second)
		for _, penalty := range []time.Duration{2 * time.Second, 4 * time.Second, 5 * time.Second} {
			p.Failed(0)
			time.Sleep(penalty - time.Nanosecond)
			expect.Equal(t, picks(p, 1), 1)
			time.Sleep(time.Nanosecond)
			expect.Equal(t, picks(p, 2), 0, 0)
		}
	})
}

func TestAllRestingAreStillTried(t *testing.T) {
	p := balance.New(balance.Priority, 2, time.Minute)
	p.Failed(0)
	p.Failed(1)
	expect.Equal(t, picks(p, 1), 0)
	p.Succeeded(1)
	expect.Equal(t, picks(p, 1), 1)
}

func TestNoPenaltyWithoutBackoff(t *testing.T) {
	p := balance.New(balance.RoundRobin, 2, 0)
	p.Failed(0)
	expect.Equal(t, picks(p, 2), 0, 1)
}

func TestRandomReachesEveryUsableMember(t *testing.T) {
	got := picks(balance.New(balance.Random, 4, 0), 500, 1)
	slices.Sort(got)
	expect.Equal(t, slices.Compact(got), 0, 2, 3)
}
