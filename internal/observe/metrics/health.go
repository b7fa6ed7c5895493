package metrics

import (
	"sync/atomic"
	"time"
)

// Health says whether a component is in trouble now, and what its last trouble was.
type Health struct {
	failing, inBackground atomic.Bool
	last                  atomic.Pointer[Fault]
}

// Fault is an error as the status page shows it. It must hold no secret and no event body.
type Fault struct {
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}

// Fail records err and marks the component as failing until Recover.
func (h *Health) Fail(err error) {
	h.Note(err)
	h.failing.Store(true)
}

// FailInBackground records err and marks the component as failing, until it is called with nil.
func (h *Health) FailInBackground(err error) {
	if err != nil {
		h.Note(err)
	}
	h.inBackground.Store(err != nil)
}

// Note records an error that the component got past.
func (h *Health) Note(err error) { h.last.Store(&Fault{err.Error(), time.Now()}) }

// Recover clears the mark, and reports whether it was set.
func (h *Health) Recover() bool {
	if !h.failing.Load() {
		return false
	}
	return h.failing.Swap(false)
}

// Failing reports whether the component is marked as failing.
func (h *Health) Failing() bool { return h.failing.Load() || h.inBackground.Load() }

// LastFault returns the latest error, or nil.
func (h *Health) LastFault() *Fault { return h.last.Load() }
