package object

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

// watchdog ends a request's context when nothing has moved for a time.
type watchdog struct {
	cancel  context.CancelCauseFunc
	timeout time.Duration
	mu      sync.Mutex
	// timer is nil after stop, and without a timeout.
	timer *time.Timer
}

// stallError has the methods that keep both libraries from trying again. Each try would hide the outage for as long again.
type stallError time.Duration

func (s stallError) Error() string      { return fmt.Sprint("no response for ", time.Duration(s)) }
func (stallError) RetryableError() bool { return false }
func (stallError) NonRetriable()        {}

func watch(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watchdog{cancel: cancel, timeout: timeout}
	if timeout > 0 {
		w.timer = time.AfterFunc(timeout, func() { cancel(stallError(timeout)) })
	}
	return ctx, w
}

func (w *watchdog) progress() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Reset(w.timeout)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	w.cancel(nil)
}

type watchedBody struct {
	io.ReadCloser
	watchdog *watchdog
	isReply  bool
}

func (b watchedBody) Read(to []byte) (int, error) {
	n, err := b.ReadCloser.Read(to)
	b.watchdog.progress()
	return n, err
}

func (b watchedBody) Close() error {
	if b.isReply {
		defer b.watchdog.stop()
	}
	return b.ReadCloser.Close()
}
