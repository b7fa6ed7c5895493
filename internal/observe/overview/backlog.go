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
	// quickPassage is the time within which events pass through a channel that is no more than a hand-over.
	quickPassage = 100 * time.Millisecond
)

// diskSpace names a file channel's limit on bytes.
const diskSpace = "disk space"

// outlook is where a channel's backlog is heading.
type outlook struct {
	// behind says that events wait in it for long, and full that puts have had to wait for it for some time.
	behind, full bool
	// setsPace says that puts wait for it, though its events pass quickly. That is any source at full speed.
	setsPace bool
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
	if in, out := r.ratesSince(from); growth < -out && !r.live.Shared.Load() {
		// Events that were lost are no progress.
		growth, byteGrowth = in-out, (in-out)*float64(held.Bytes)/float64(max(held.Events, 1))
	}
	if growth > 0 && !r.keepsGrowing(from.At) {
		growth, byteGrowth = 0, 0
	}
	r.outlook = outlook{behind: age > behindAge, full: r.State == status.Waiting, growth: growth}
	if !r.outlook.full && r.keepsPutsWaiting() {
		r.outlook.setsPace = !r.outlook.behind && r.passesQuickly()
		r.outlook.full = !r.outlook.setsPace
	}
	if !r.live.Shared.Load() {
		nearest := r.nearestLimit(growth, byteGrowth)
		b.Limit, b.Fill = nearest.name, min(nearest.fill(), 1)
		b.FillText = fmt.Sprintf("%s of %s (%s)", nearest.format(int64(nearest.used)), nearest.format(int64(nearest.most)), nearest.name)
		if nearest.name == diskSpace && nearest.most <= 1 {
			b.Fill, b.FillText = 1, "minimumRequiredSpace ("+diskSpace+")"
		}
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

// keepsGrowing reports whether the backlog has risen more than once from that time on. One burst is no trend.
func (r *reading) keepsGrowing(from time.Time) bool {
	rises := 0
	for i, s := range r.window[1:] {
		if s.At.After(from) && s.Held.Events > r.window[i].Held.Events {
			rises++
		}
	}
	return rises > 1
}

// ratesSince returns the events a second that have come in and gone out since that sample.
func (r *reading) ratesSince(from status.Sample) (in, out float64) {
	in, _ = rates(from, r.latest(), func(s status.Sample) status.Amount { return s.In })
	out, _ = rates(from, r.latest(), func(s status.Sample) status.Amount { return s.Out })
	return in, out
}

// passesQuickly reports whether the most that the channel has held since puts began to wait goes out in no time.
func (r *reading) passesQuickly() bool {
	since := r.fullSince()
	busy := filter(r.window, func(s status.Sample) bool { return !s.At.Before(since) })
	var most int64
	for _, s := range busy {
		most = max(most, s.Held.Events)
	}
	_, out := r.ratesSince(busy[0])
	return float64(most) < out*quickPassage.Seconds()
}

// keepsPutsWaiting reports whether puts have had to wait in each of the last few seconds, and not just for a moment.
func (r *reading) keepsPutsWaiting() bool {
	recorded := r.window[:len(r.window)-1]
	for i := len(recorded) - 1; i > 0 && recorded[i].WaitedSince(recorded[i-1]); i-- {
		if last := recorded[len(recorded)-1]; last.At.Sub(recorded[i-1].At) >= behindAge {
			return last.HeldUpSince(recorded[i-1])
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
		byBytes.name = diskSpace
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
		return fmt.Sprintf("grows by %s, full in %s", rate(o.growth), duration(o.untilFull))
	case o.growth > 0:
		return "grows by " + rate(o.growth)
	case o.growth < 0:
		left := min(float64(r.Backlog.Events)/-o.growth, farFuture.Seconds())
		return fmt.Sprintf("shrinks by %s, drained in %s", rate(-o.growth), duration(time.Duration(left*float64(time.Second))))
	default:
		return "neither grows nor shrinks"
	}
}
