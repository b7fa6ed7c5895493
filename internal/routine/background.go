package routine

import "context"

// Background runs loop in a goroutine of its own. stop ends the loop's context and waits for it, and may be called again.
func Background(onPanic func(error), loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	group := &Group{OnPanic: onPanic}
	group.Go(func() { loop(ctx) })
	return func() {
		cancel()
		group.Wait()
	}
}
