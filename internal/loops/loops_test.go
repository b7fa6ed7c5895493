package loops

import (
	"context"
	"strings"
	"testing"
)

func TestPanicEndsTheOtherLoops(t *testing.T) {
	err := Run(t.Context(),
		func(ctx context.Context) error { <-ctx.Done(); return nil },
		func(context.Context) error { panic("boom") })
	if err == nil || !strings.HasPrefix(err.Error(), "panic: boom") {
		t.Fatal(err)
	}
}
