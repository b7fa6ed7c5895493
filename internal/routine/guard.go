// Package routine starts goroutines whose panic costs one component and not
// the agent, and has the small means by which they wait for each other.
package routine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// Panic is a panic as an error.
type Panic struct {
	Value string
	Stack []byte
}

func (p *Panic) Error() string { return "panic: " + p.Value }

// Guard calls f, and returns its panic as a *Panic.
func Guard(f func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Panic: // It was handed on from another goroutine, and has that one's stack.
			err = value
		default:
			err = &Panic{fmt.Sprint(value), debug.Stack()}
		}
	}()
	return f()
}

// LogPanic logs the stack of err, if it is a panic.
func LogPanic(log *zap.Logger, err error) {
	if p, ok := errors.AsType[*Panic](err); ok {
		log.Error("panicked", zap.Error(err), zap.ByteString("stack", p.Stack))
	}
}

// Run runs the loops until all have ended. The first error or panic ends the context of the others.
func Run(ctx context.Context, loops ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return Guard(func() error { return loop(ctx) }) })
	}
	return group.Wait()
}

// Group is goroutines that work in the background, with no caller to return a panic to.
type Group struct {
	// OnPanic is told of each panic, mostly to have the component restarted.
	// It must not block. If it is nil a panic ends the process.
	OnPanic func(error)

	running sync.WaitGroup
}

// Go calls f in a new goroutine.
func (g *Group) Go(f func()) { g.running.Go(func() { g.Call(f) }) }

// Call calls f in this goroutine. It is for callbacks, such as a timer's.
func (g *Group) Call(f func()) {
	if g.OnPanic == nil {
		f()
	} else if err := Guard(func() error { f(); return nil }); err != nil {
		g.OnPanic(err)
	}
}

// Wait waits for the goroutines.
func (g *Group) Wait() { g.running.Wait() }
