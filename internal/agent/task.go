package agent

import (
	"context"

	"flume-agent/internal/routine"
)

// task is goroutines that end in two steps: stop asks them to finish what they
// have in hand, and abort tells them that the time for that is over.
type task struct {
	stop, abort             context.Context
	signalStop, signalAbort context.CancelFunc
	goroutines              routine.Group
}

func newTask(onPanic func(error)) *task {
	t := &task{goroutines: routine.Group{OnPanic: onPanic}}
	t.abort, t.signalAbort = context.WithCancel(context.Background())
	t.stop, t.signalStop = context.WithCancel(t.abort)
	return t
}

// endTasks stops tasks all at once, aborts them when deadline ends, and waits for them.
func endTasks(deadline context.Context, tasks []*task) {
	for _, t := range tasks {
		t.signalStop()
		defer t.signalAbort()
		defer context.AfterFunc(deadline, t.signalAbort)()
	}
	for _, t := range tasks {
		t.goroutines.Wait()
	}
}
