package status

import (
	"slices"
	"sync"
	"time"
)

const (
	// Interval is how often Record is to be called.
	Interval = time.Second
	// kept is how far back the samples go.
	kept = 5 * time.Minute
	// Window is the time over which rates and trends are taken.
	Window = 30 * time.Second
)

// Sample is a component's counters at one moment.
type Sample struct {
	At time.Time
	// A source has only In, and a sink only Out.
	In, Out Amount
	// Held is a channel's backlog.
	Held Amount
	// Refused is the input that a source could not read or take, or the events that a sink made dead letters.
	Refused int64
	// Rejected is the times that a sink's destination refused an event, and Failures those that the component began to fail.
	Rejected, Failures int64
	// Throttled is the milliseconds that a sink has waited for its rate limit.
	Throttled int64

	waits waits
}

// Amount is events, and their bytes.
type Amount struct{ Events, Bytes int64 }

// WaitedSince reports whether a call has waited at any time from the earlier sample to this one.
func (s Sample) WaitedSince(earlier Sample) bool {
	return earlier.waits.open > 0 || s.waits.begun != earlier.waits.begun
}

// HeldUpSince reports whether calls have waited for most of the time from the earlier sample to this one, or in vain.
func (s Sample) HeldUpSince(earlier Sample) bool {
	return s.waits.gaveUp != earlier.waits.gaveUp || 2*(s.waits.total-earlier.waits.total) > s.At.Sub(earlier.At)
}

// WaitingFor returns for how long the calls that wait at this moment have not been served.
func (s Sample) WaitingFor() time.Duration {
	if !s.IsWaiting() {
		return 0
	}
	return s.At.Sub(s.waits.since)
}

// IsWaiting reports whether a call waits at this moment.
func (s Sample) IsWaiting() bool { return s.waits.open > 0 }

// history is what has been seen of a component.
type history struct {
	mu      sync.Mutex
	samples []Sample
	// in and out are the counters as last seen, and moved is when they were first seen so.
	in, out Amount
	moved   time.Time
	state   State
	since   time.Time
}

// note returns when events were last seen to pass, or the zero time.
func (h *history) note(latest Sample) time.Time {
	if latest.In != h.in || latest.Out != h.out {
		h.in, h.out, h.moved = latest.In, latest.Out, latest.At
	}
	return h.moved
}

// Record takes a sample, and notes any change of state.
func (c Component) Record() {
	c.StateSince()
	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) > int(kept/Interval) {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(c.fromStart(h.samples), c.read())
}

// Samples returns the recorded samples, oldest first, and then one of this moment. There are at least two.
func (a *Activity) Samples() []Sample {
	a.history.mu.Lock()
	defer a.history.mu.Unlock()
	return append(a.fromStart(slices.Clone(a.history.samples)), a.read())
}

// fromStart makes up for the lack of a sample before the first events. A backlog that a channel opened with is no growth.
func (a *Activity) fromStart(samples []Sample) []Sample {
	if len(samples) > 0 {
		return samples
	}
	return []Sample{{At: a.Started(), Held: a.read().Held}}
}

func (a *Activity) read() Sample {
	value := func(name string) int64 { return int64(a.Metrics.Value(name)) }
	s := Sample{At: time.Now(), In: Amount{Bytes: value("BytesIn")}, Out: Amount{Bytes: value("BytesOut")}, waits: a.Wait.read()}
	s.Failures = a.Metrics.Failures()
	switch a.Kind {
	case Source:
		s.In.Events, s.Refused = value("EventAcceptedCount"), value("EventReadFail")
	case Channel:
		s.In.Events, s.Out.Events = value("EventPutSuccessCount"), value("EventTakeSuccessCount")
		s.Held = Amount{value("ChannelSize"), value("ChannelBytes")}
	case Sink:
		s.Out.Events, s.Throttled = value("EventDrainSuccessCount"), value("RateLimitWaitMillis")
		s.Refused, s.Rejected = value("EventDeadLetterCount"), value("EventRejectedCount")
	}
	return s
}
