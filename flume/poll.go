package flume

import (
	"context"
	"time"

	"flume-agent/internal/routine"
)

// Backoff is the keys that Flume gives every source that polls, to embed in its options.
type Backoff struct {
	Increment time.Duration `key:"backoffSleepIncrement" default:"1000" unit:"ms" help:"How much longer to wait after each poll that finds nothing."`
	Max       time.Duration `key:"maxBackoffSleep" default:"5000" unit:"ms" help:"The longest wait between polls."`
}

// Poll is the Run of a source that fetches. It calls poll until ctx ends or poll
// fails: at once after progress, and otherwise after a wait that grows.
func Poll(ctx context.Context, backoff Backoff, poll func() (progress bool, err error)) error {
	var wait time.Duration
	for ctx.Err() == nil {
		progress, err := poll()
		switch {
		case err != nil:
			return err
		case progress:
			wait = 0
		default:
			// The floor keeps a zero setting from spinning.
			wait = max(min(wait+backoff.Increment, backoff.Max), time.Millisecond)
			routine.Sleep(ctx, wait)
		}
	}
	return nil
}
