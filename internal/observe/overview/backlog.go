package overview

import (
	"fmt"
	"math"
	"time"

	"flume-agent/internal/observe/status"
)

const (
	// behindAge is the age from which queued events are a backlog, and no longer just on their way.
	behindAge = 5 * time.Second
	// nearlyFull allows for the next batch, which may not fit well before the limit.
	nearlyFull = 0.9
)

// outlook is where a channel's backlog is heading.
type outlook struct {
	// behind says that events wait in it for long, and full that puts have had to wait for it for some time.
	behind, full bool
	// growth is in events a second, and is negative while the backlog shrinks.
	growth float64
	// untilFull is 0 unless it grows towards a limit.
	untilFull time.Duration
	// limit is the nearest one, in words.
	limit string
}

// limit is one of the bounds on a channel.
type limit struct {
	name               string
	used, most, growth float64
	format             func(int64) string
}

func (l limit) fill() float64 { return l.used / l.most }

// secondsLeft is infinite for a limit that is not being approached.
func (l limit) secondsLeft() float64 {
	if l.growth <= 0 {
		return math.Inf(1)
	}
	return max(l.most-l.used, 0) / l.growth
}

func (r *reading) readBacklog() {
	held, age := r.latest().Held, time.Duration(r.Metrics["OldestEventAge"])*time.Millisecond
	b := &Backlog{Events: held.Events, Bytes: held.Bytes, FillText: events(held.Events)}
	r.Backlog = b
	if held.Events > 0 && age > 0 {
		b.Oldest = r.latest().At.Add(-age)
	}
	for _, s := range r.steps()[1:] {
		b.History = append(b.History, float64(s.Held.Events))
	}
	from := r.trendStart()
	growth, byteGrowth := rates(from, r.latest(), func(s status.Sample) status.Amount { return s.Held })
	r.outlook = outlook{behind: age > behindAge, full: r.State == status.Waiting || r.keepsPutsWaiting(), growth: growth}
	if !r.live.Shared.Load() {
		nearest := r.nearestLimit(growth, byteGrowth)
		b.Limit, b.Fill = nearest.name, min(nearest.fill(), 1)
		b.FillText = fmt.Sprintf("%s of %s (%s)", nearest.format(int64(nearest.used)), nearest.format(int64(nearest.most)), nearest.name)
		r.outlook.limit = nearest.name + " of " + nearest.format(int64(nearest.most))
		r.outlook.full = r.outlook.full || r.outlook.behind && b.Fill >= 1
		if left := nearest.secondsLeft(); !r.outlook.full && left < farFuture.Seconds() {
			r.outlook.untilFull = max(time.Duration(left*float64(time.Second)), time.Second)
		}
	}
	b.Trend = r.trend()
}

// trendStart is the last peak or trough of the window that is not too recent to tell anything. So the
// calm before an outage does not soften its growth, nor does the outage hide the recovery.
func (r *reading) trendStart() status.Sample {
	peak, trough := r.window[0], r.window[0]
	for _, s := range r.window {
		if s.Held.Events >= peak.Held.Events {
			peak = s
		}
		if s.Held.Events <= trough.Held.Events {
			trough = s
		}
	}
	start := r.window[0]
	for _, turn := range []status.Sample{peak, trough} {
		if turn.At.After(start.At) && r.latest().At.Sub(turn.At) >= behindAge {
			start = turn
		}
	}
	return start
}

// keepsPutsWaiting reports whether a put has had to wait in each of the last few seconds.
func (r *reading) keepsPutsWaiting() bool {
	recorded := r.window[:len(r.window)-1]
	for i := len(recorded) - 1; i > 0 && recorded[i].WaitedSince(recorded[i-1]); i-- {
		if recorded[len(recorded)-1].At.Sub(recorded[i-1].At) >= behindAge {
			return true
		}
	}
	return false
}

// nearestLimit returns the limit of which most is used. Both shares grow in step with the backlog, so that one is reached first.
func (r *reading) nearestLimit(growth, byteGrowth float64) limit {
	held := r.latest().Held
	byEvents := limit{"capacity", float64(held.Events), max(r.Metrics["ChannelCapacity"], 1), growth, number}
	byBytes := limit{"byteCapacity", float64(held.Bytes), r.Metrics["ChannelByteCapacity"], byteGrowth, bytes}
	if r.live.Durable.Load() {
		byBytes.name = "disk space"
	}
	if byBytes.most > 0 && (held.Events > 0 && byBytes.fill() > byEvents.fill() || byBytes.most <= 1) {
		return byBytes
	}
	return byEvents
}

func (r *reading) trend() string {
	switch o := r.outlook; {
	case o.full:
		return "full"
	case !o.behind:
		return ""
	case o.untilFull > 0:
		return fmt.Sprintf("grows by %s, full in %s", rate(o.growth), Span(o.untilFull))
	case o.growth > 0:
		return "grows by " + rate(o.growth)
	case o.growth < 0:
		left := min(float64(r.Backlog.Events)/-o.growth, farFuture.Seconds())
		return fmt.Sprintf("shrinks by %s, drained in %s", rate(-o.growth), Span(time.Duration(left*float64(time.Second))))
	default:
		return "neither grows nor shrinks"
	}
}
