package routine

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPanicEndsTheOtherLoops(t *testing.T) {
	err := Run(t.Context(),
		func(ctx context.Context) error { <-ctx.Done(); return nil },
		func(context.Context) error { panic("boom") })
	p, ok := errors.AsType[*Panic](err)
	if !ok || p.Error() != "panic: boom" || !strings.Contains(string(p.Stack), "routine_test.go") {
		t.Fatal(err)
	}
}

func TestGroupReportsAPanic(t *testing.T) {
	var reported error
	group := Group{OnPanic: func(err error) { reported = err }}
	group.Go(func() { panic("boom") })
	group.Wait()
	if reported == nil || reported.Error() != "panic: boom" {
		t.Fatal(reported)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		if first, second := Sleep(ctx, 2*time.Second), Sleep(ctx, 2*time.Second); !first || second {
			t.Fatalf("got %v, then %v", first, second)
		}
	})
}
