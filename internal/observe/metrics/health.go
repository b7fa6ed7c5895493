package metrics

import (
	"sync"
	"sync/atomic"
	"time"
)

// relapse is how soon a failure must follow a recovery to count as the same trouble, as when a source is restarted in vain.
const relapse = 2 * time.Second

// Health says whether a component is in trouble now, and what its last trouble was.
type Health struct {
	// The marks are written under mu, and read without it.
	failing, inBackground atomic.Bool

	// failures counts the times that it has begun to fail.
	failures atomic.Int64

	mu               sync.Mutex
	since, recovered time.Time
	// cause is the error of the present failure, which a later Note does not replace.
	cause, last *Fault
}

// Fault is an error as the status page shows it. It must hold no secret and no event body.
type Fault struct {
	Message string
	At      time.Time
}

// Fail records err and marks the component as failing until Recover.
func (h *Health) Fail(err error) { h.mark(&h.failing, err) }

// FailInBackground records err and marks the component as failing, until it is called with nil.
func (h *Health) FailInBackground(err error) {
	if err == nil {
		h.unmark(&h.inBackground)
	} else {
		h.mark(&h.inBackground, err)
	}
}

// Recover clears the mark, and reports whether it was set.
func (h *Health) Recover() bool { return h.unmark(&h.failing) }

func (h *Health) mark(flag *atomic.Bool, err error) {
	fault := &Fault{err.Error(), time.Now()}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.Failing() {
		h.failures.Add(1)
		if fault.At.Sub(h.recovered) > relapse {
			h.since = fault.At
		}
	}
	h.cause, h.last = fault, fault
	flag.Store(true)
}

func (h *Health) unmark(flag *atomic.Bool) bool {
	if !flag.Load() {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recovered = time.Now()
	return flag.Swap(false)
}

// Note records an error that the component got past.
func (h *Health) Note(err error) {
	fault := &Fault{err.Error(), time.Now()}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = fault
}

// Failing reports whether the component is marked as failing.
func (h *Health) Failing() bool { return h.failing.Load() || h.inBackground.Load() }

// Failures returns how often the component has gone from working to failing.
func (h *Health) Failures() int64 { return h.failures.Load() }

// FailingInBackground reports whether only its work in the background fails.
func (h *Health) FailingInBackground() bool { return h.inBackground.Load() && !h.failing.Load() }

// FailingSince returns when the present failure began, or the zero time if there is none.
func (h *Health) FailingSince() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.Failing() {
		return time.Time{}
	}
	return h.since
}

// LastFault returns why the component is failing, or else its latest error, or nil.
func (h *Health) LastFault() *Fault {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.Failing() {
		return h.cause
	}
	return h.last
}
