package status

import (
	"slices"
	"time"

	"flume-agent/internal/observe/metrics"
)

// State is what a component is doing, in a word.
type State string

// The states.
const (
	// Flowing says that events have passed within the last Window, and Idle that none have.
	Flowing State = "flowing"
	Idle    State = "idle"
	// Waiting is a source that waits for room, a channel that has none, a sink in a write
	// that takes long, or a component with a Java plugin that is stuck.
	Waiting State = "waiting"
	// Failing says that the last attempt failed, and that the component keeps trying.
	Failing State = "failing"
	// Standby is a sink of a failover group in which a better one works.
	Standby State = "standby"
	// Draining is a channel or sink that delivers what it can before a stop or reload closes it.
	Draining State = "draining"
	// Stopped includes a source with nothing more to give.
	Stopped State = "stopped"
)

// States is all of them.
var States = []State{Flowing, Idle, Waiting, Failing, Standby, Draining, Stopped}

// longWait is how long a wait must last, with nothing moving, to be more than back pressure.
const longWait = 2 * time.Second

// State returns what the component is doing.
func (c Component) State() State {
	state, _ := c.StateSince()
	return state
}

// StateSince returns what the component is doing, and since when. States come from counters
// and not from the events' path, so the time is only as exact as the calls are frequent.
func (c Component) StateSince() (State, time.Time) {
	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	latest := c.read()
	state, began := c.judge(latest, h.note(latest))
	if state != h.state {
		// An idle spell began with the last event, unless another state has come between.
		if began.IsZero() || state == Idle && h.state != Flowing && h.state != "" {
			began = latest.At
		}
		// A write that hangs until it times out has been failing all along.
		if c.Kind == Sink && state == Failing && h.state == Waiting && h.since.Before(began) && !h.moved.After(h.since) {
			began = h.since
		}
		h.state, h.since = state, began
	}
	return h.state, h.since
}

// judge returns the state, and when it began if more is known of that than that it is so now.
func (c Component) judge(latest Sample, moved time.Time) (State, time.Time) {
	now, wait := latest.At, latest.waits
	refused := wait.refused.After(moved) && now.Sub(wait.refused) < refusalHold
	waitingSince := wait.since
	if c.Kind != Source && moved.After(waitingSince) {
		waitingSince = moved // A write may deliver in parts, and a channel may make room for a large put bit by bit.
	}
	switch failingSince := c.Metrics.FailingSince(); {
	case !failingSince.IsZero():
		return Failing, failingSince
	case c.Done.Load(), c.Metrics.Value("StopTime") != 0:
		return Stopped, time.Time{}
	case c.Draining.Load():
		return Draining, time.Time{}
	case c.Metrics.Value(metrics.StuckCallCount) > 0:
		return Waiting, time.Time{}
	case (wait.open > 0 || refused) && now.Sub(waitingSince) > longWait:
		return Waiting, waitingSince
	case slices.ContainsFunc(c.Preferred, (*Activity).takesEvents):
		return Standby, time.Time{}
	case now.Sub(moved) < Window:
		return Flowing, time.Time{}
	case moved.IsZero():
		return Idle, c.Started()
	default:
		return Idle, moved
	}
}

func (a *Activity) takesEvents() bool { return !a.Metrics.Failing() || a.Metrics.FailingInBackground() }

// Started returns when the component last started.
func (a *Activity) Started() time.Time { return time.UnixMilli(int64(a.Metrics.Value("StartTime"))) }
