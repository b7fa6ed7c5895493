package tcpserver_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/net/tcpserver"
)

func mustGrow(t *testing.T, claim *tcpserver.Claim, n int) {
	t.Helper()
	if err := claim.Grow(t.Context(), n); err != nil {
		t.Error(err)
	}
}

func TestOneClaimAtATimeOverdraws(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := tcpserver.NewBudget(16)
		a, b, c := budget.NewClaim(nil), budget.NewClaim(nil), budget.NewClaim(nil)
		grow := func(ctx context.Context, claim *tcpserver.Claim, n int) chan error {
			done := make(chan error, 1)
			go func() { done <- claim.Grow(ctx, n) }()
			synctest.Wait()
			return done
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := errors.Join(a.Grow(ctx, 5), b.Grow(ctx, 5), a.Grow(ctx, 100)); err != nil {
			t.Fatal(err)
		}
		second, third := grow(t.Context(), b, 100), grow(ctx, c, 100)
		if len(second)+len(third) > 0 || <-grow(ctx, a, 100) != nil {
			t.Fatal("only the overdrawn claim may grow")
		}
		a.Release()
		synctest.Wait()
		if <-second != nil || len(third) > 0 {
			t.Fatal("only the first in line may take over")
		}
		cancel()
		if !errors.Is(<-third, context.Canceled) {
			t.Fatal("a wait must end with its context")
		}
		b.Release()
		c.Release()
		if err := errors.Join(a.Grow(t.Context(), 12), b.Grow(t.Context(), 100)); err != nil {
			t.Fatal("the whole budget must be free again")
		}
	})
}

func TestOnlyStalledRequestsAreEvictedAndOnlyForOthers(t *testing.T) {
	for name, holder := range map[string]struct {
		bytesPerSecond    int
		complete, evicted bool
	}{
		"stalled":            {evicted: true},
		"trickling":          {bytesPerSecond: 10, evicted: true},
		"slow but on course": {bytesPerSecond: 1000},
		"in a full channel":  {complete: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := tcpserver.NewBudget(1000)
				var interrupted atomic.Bool
				claim := budget.NewClaim(func() { interrupted.Store(true) })
				mustGrow(t, claim, 10_000)
				if holder.complete && claim.Complete() != nil {
					t.Fatal("evicted at once")
				}
				time.Sleep(time.Hour)
				if claim.Err() != nil {
					t.Fatal("evicted though nobody waits")
				}
				claim.Received(5000)
				var other sync.WaitGroup
				other.Go(func() { mustGrow(t, budget.NewClaim(nil), 10_000) })
				for range 20 {
					time.Sleep(100 * time.Millisecond)
					claim.Received(holder.bytesPerSecond / 10)
				}
				if err := claim.Complete(); (err != nil) != holder.evicted || interrupted.Load() != holder.evicted {
					t.Errorf("got %v, and interrupted is %v", err, interrupted.Load())
				}
				claim.Release()
				other.Wait()
			})
		})
	}
}

func TestAQueueOfStalledRequestsDelaysNoOther(t *testing.T) {
	const large, piece = 1 << 20, 1 << 16
	synctest.Test(t, func(t *testing.T) {
		budget := tcpserver.NewBudget(8 * large)
		var stalled sync.WaitGroup
		ctx, cancel := context.WithCancel(t.Context())
		for range 400 {
			stalled.Go(func() {
				ctx, interrupt := context.WithCancel(ctx)
				claim := budget.NewClaim(interrupt)
				defer claim.Release()
				claim.Expect(large)
				for held := 0; held < large && claim.Grow(ctx, piece) == nil; held += piece {
					time.Sleep(time.Millisecond)
				}
				<-ctx.Done()
			})
		}
		time.Sleep(100 * time.Millisecond)
		for size, longest := range map[int]time.Duration{large / 8: 0, 4 * large: 3 * time.Second} {
			start, claim := time.Now(), budget.NewClaim(nil)
			mustGrow(t, claim, size)
			claim.Release()
			if waited := time.Since(start); waited > longest {
				t.Errorf("a request of %d bytes waited %v", size, waited)
			}
		}
		cancel()
		stalled.Wait()
	})
}

func TestRequestsOfAnySizeFinishWithinTheBudget(t *testing.T) {
	const total, steps, largestStep = 10_000, 5, 1000
	synctest.Test(t, func(t *testing.T) {
		budget := tcpserver.NewBudget(total)
		var inUse atomic.Int64
		var peers sync.WaitGroup
		for seed := range uint64(50) {
			peers.Go(func() {
				random, claim := rand.New(rand.NewPCG(seed, 0)), budget.NewClaim(func() { t.Error("evicted") })
				for range 20 {
					held := 0
					for range steps {
						n := random.IntN(largestStep)
						mustGrow(t, claim, n)
						held += n
						if now := inUse.Add(int64(n)); now > total+steps*largestStep {
							t.Errorf("%d bytes are in use", now)
						}
						time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
					}
					inUse.Add(int64(-held))
					claim.Release()
				}
			})
		}
		peers.Wait()
	})
}
