// Package room accounts for a channel's capacity, and serves those who wait for it in order of arrival.
package room

import (
	"context"
	"slices"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// Limits is a room's settings.
type Limits struct {
	Capacity  queue.Size
	KeepAlive time.Duration
}

// Room implements a channel's Reserve. It is safe for concurrent use.
type Room struct {
	mu      sync.Mutex
	limits  Limits
	used    queue.Size
	aside   queue.Size
	waiters []*waiter
	closed  bool
}

type waiter struct {
	size queue.Size
	// answer has space for one, and is sent to with mu held, as the waiter leaves the queue.
	answer chan error
}

// New returns an empty room.
func New(limits Limits) *Room { return &Room{limits: limits} }

// Limits returns the present settings.
func (r *Room) Limits() Limits {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.limits
}

// Used returns the room that is taken or reserved.
func (r *Room) Used() queue.Size {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used
}

// SetLimits changes the settings. A room that shrinks below its use admits nobody until enough is freed.
func (r *Room) SetLimits(limits Limits) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limits = limits
	r.admit()
}

// Reserve is queue.Channel's Reserve.
func (r *Room) Reserve(ctx context.Context, size queue.Size, wait queue.Wait) error {
	w, keepAlive, err := r.enter(size, wait)
	if w == nil {
		return err
	}
	var expired <-chan time.Time
	if wait == queue.WaitKeepAlive {
		timer := time.NewTimer(keepAlive)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case err := <-w.answer:
		return err
	case <-expired:
		return r.leave(w, flume.ErrFull)
	case <-ctx.Done():
		return r.leave(w, ctx.Err())
	}
}

// enter settles the request at once, or queues and returns a waiter.
func (r *Room) enter(size queue.Size, wait queue.Wait) (*waiter, time.Duration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return nil, 0, queue.ErrClosed
	case wait == queue.PastCapacity, len(r.waiters) == 0 && r.fits(size):
		r.used = r.used.Plus(size)
		return nil, 0, nil
	case wait == queue.NoWait:
		return nil, 0, flume.ErrFull
	}
	w := &waiter{size, make(chan error, 1)}
	r.waiters = append(r.waiters, w)
	return w, r.limits.KeepAlive, nil
}

// leave gives up waiting, unless the answer came meanwhile.
func (r *Room) leave(w *waiter, cause error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.Index(r.waiters, w)
	if i < 0 {
		return <-w.answer
	}
	r.waiters = slices.Delete(r.waiters, i, i+1)
	r.admit()
	return cause
}

// SetAside is queue.Channel's SetAside.
func (r *Room) SetAside(size queue.Size) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.aside = size
	r.admit()
}

// Occupy takes room without asking, for events that a channel finds when it opens.
func (r *Room) Occupy(size queue.Size) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = r.used.Plus(size)
}

// Free gives room back.
func (r *Room) Free(size queue.Size) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used = r.used.Minus(size)
	r.admit()
}

// Close refuses all who wait, now and later.
func (r *Room) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, w := range r.waiters {
		w.answer <- queue.ErrClosed
	}
	r.waiters = nil
}

func (r *Room) fits(size queue.Size) bool {
	capacity := r.limits.Capacity
	asGoodAsEmpty := r.used.Events <= r.aside.Events && r.used.Events < capacity.Events && r.used.Bytes < capacity.Bytes
	return r.used.Events == 0 || asGoodAsEmpty || r.used.Plus(size).Within(capacity)
}

func (r *Room) admit() {
	admitted := 0
	for _, w := range r.waiters {
		if !r.fits(w.size) {
			break
		}
		r.used = r.used.Plus(w.size)
		w.answer <- nil
		admitted++
	}
	r.waiters = slices.Delete(r.waiters, 0, admitted)
}
