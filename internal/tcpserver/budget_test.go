package tcpserver_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"flume-agent/internal/tcpserver"
)

func TestOneClaimAtATimeOverdraws(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := tcpserver.NewBudget(10)
		a, b, c := budget.NewClaim(), budget.NewClaim(), budget.NewClaim()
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
		if synctest.Wait(); <-second != nil || len(third) > 0 {
			t.Fatal("only the first in line may take over")
		}
		cancel()
		if !errors.Is(<-third, context.Canceled) {
			t.Fatal("a wait must end with its context")
		}
		b.Release()
		c.Release()
		if err := errors.Join(a.Grow(t.Context(), 10), b.Grow(t.Context(), 100)); err != nil {
			t.Fatal("the whole budget must be free again")
		}
	})
}
