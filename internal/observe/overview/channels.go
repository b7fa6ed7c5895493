package overview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flume-agent/internal/observe/status"
)

func (j judge) ofChannel(c *reading) []Problem {
	sinks := j.attached(status.Sink, c.Name)
	deadLetters := j.awaitedDeadLetters(c, sinks)
	var p Problem
	switch {
	case c.State == status.Failing:
		p = c.failure(Critical, "is failing")
		p.Advice = "The channel keeps trying, and goes on by itself once the cause is mended."
		if c.Backlog.Limit == diskSpace && c.Backlog.Fill >= 1 {
			p.Advice = "Free other space on its disk, or lower its minimumRequiredSpace. Never delete its files. It then goes on by itself."
		}
	case len(sinks) == 0 && !c.live.Shared.Load() && c.Backlog.Events > 0:
		p = j.undrained(c)
	case j.explains(sinks), c.State == status.Draining, c.State == status.Stopped:
		return nil
	case deadLetters != nil:
		p = c.keepsRejected(deadLetters)
	case c.outlook.setsPace:
		return []Problem{j.ofPace(c, sinks)}
	case c.outlook.full:
		p = c.problem("backlog", Warning, "is full: its sinks are slower than its sources")
		p.Cause, p.Advice = c.slowness(sinks)
		p.Since = c.fullSince()
	case c.outlook.behind && c.outlook.growth > 0:
		p = c.problem("backlog", Warning, "is filling up: its sinks are slower than its sources")
		p.Cause, p.Advice = c.slowness(sinks)
		p.Since = c.backlogSince()
	case c.outlook.behind && c.outlook.growth < 0:
		p = c.problem("backlog", Note, "is catching up")
		p.Since, p.Advice = c.backlogSince(), rateAdvice(sinks)
	case c.outlook.behind:
		p = c.problem("backlog", Note, "has a backlog")
		p.Since, p.Advice = c.backlogSince(), rateAdvice(sinks)
	default:
		return nil
	}
	p.Effects = append(p.Effects, j.effects(c)...)
	return []Problem{p}
}

// farBehind is how long a source's unread input must take for it to be a backlog.
const farBehind = 5 * time.Minute

// ofPace is the problem of a channel that is only a hand-over. Any backlog is then in its sources' input.
func (j judge) ofPace(c *reading, sinks []*reading) Problem {
	p := c.problem("backlog", Note, "passes events on at once, and its sources have more than its sinks can take")
	p.Cause, p.Advice = c.slowness(sinks)
	p.Since = c.fullSince()
	for _, source := range j.attached(status.Source, c.Name) {
		amount, takes := source.unread()
		if takes > behindAge {
			p.Effects = append(p.Effects, fmt.Sprintf("%s is %s behind, which takes about %s at this rate.", title(status.Source, source.Name), amount, duration(takes)))
		}
		if takes > farBehind {
			p.Level = Warning
		}
	}
	return p
}

// awaitedDeadLetters returns the dead-letter channel that is the reason for c's backlog, or nil.
func (j judge) awaitedDeadLetters(c *reading, sinks []*reading) *reading {
	rejected := int64(c.Metrics["RejectedSize"])
	if rejected == 0 || !c.outlook.behind && !c.outlook.full {
		return nil
	}
	for _, letters := range j.ofKind(status.Channel) {
		isFed := slices.ContainsFunc(sinks, func(s *reading) bool { return s.DeadLetter == letters.Name })
		if isFed && (2*rejected > c.Backlog.Events || letters.outlook.full && c.Out.EventRate == 0) {
			return letters
		}
	}
	return nil
}

// keepsRejected is the problem of a channel whose rejected events stay until their dead letters are safe.
func (r *reading) keepsRejected(letters *reading) Problem {
	p := r.problem("backlog", Note, fmt.Sprintf("keeps %s, which channel %s has not made safe", count(int64(r.Metrics["RejectedSize"]), "rejected event"), letters.Name))
	p.Since, p.Advice = r.backlogSince(), "They leave once their dead letters are delivered, replayed or on a disk."
	if letters.outlook.full {
		p.Level, p.Advice = Warning, "Make room in channel "+letters.Name+"."
	}
	if r.outlook.full {
		p.Level = Critical
	}
	return p
}

// undrained is the problem of a channel that has events and no sink.
func (j judge) undrained(c *reading) Problem {
	rejecting := filter(j.ofKind(status.Sink), func(s *reading) bool { return s.DeadLetter == c.Name })
	p := c.problem("backlog", Note, "has events, and no sink drains it")
	target := "CHANNEL"
	switch {
	case len(rejecting) > 0:
		p = c.problem("backlog", Warning, "holds "+count(c.Backlog.Events, "dead letter"))
		p.Advice, target = "Read them with channel dump, mend the cause, and move them back.", rejecting[0].Channels[0]
		for _, sink := range rejecting {
			if sink.Metrics["EventDeadLetterCount"] > 0 && sink.State != status.Failing && sink.Fault != nil {
				p.Cause, p.Last, target = sink.Name+": "+sink.Fault.Message, sink.Fault.At, sink.Channels[0]
			}
		}
	case c.outlook.full:
		p = c.problem("backlog", Critical, "is full, and no sink drains it")
	case c.Backlog.Fill >= nearlyFull || c.outlook.growth > 0:
		p = c.problem("backlog", Warning, "is filling up, and no sink drains it")
	}
	if c.outlook.full {
		p.Level = Critical
	}
	p.Advice = cmp.Or(p.Advice, "Give it a sink, or move its events to a channel that has one.")
	p.Since, p.Command = c.Backlog.Oldest, j.channelCommand("replay", c.Name, "--to", target)
	return p
}

func (r *reading) slowness(sinks []*reading) (cause, advice string) {
	if r.live.Shared.Load() {
		return "", "Raise the sinks' batch size, or add sinks or agents to the group."
	}
	cause = fmt.Sprintf("%s come in, and %s go out", rate(r.In.EventRate), rate(r.Out.EventRate))
	return cause, cmp.Or(rateAdvice(sinks), "If this is more than a burst, raise the sinks' batch size, add a sink, or look at the destination's speed.")
}

// rateAdvice is empty unless a rate limit holds one of the sinks back.
func rateAdvice(sinks []*reading) string {
	i := slices.IndexFunc(sinks, (*reading).isThrottled)
	if i < 0 {
		return ""
	}
	return title(status.Sink, sinks[i].Name) + " is held to its maxEventsPerSecond or maxBytesPerSecond. Raise that if its destination can take more."
}

// fullSince returns from when on puts have had to wait, as far back as the samples go.
func (r *reading) fullSince() time.Time {
	if r.State == status.Waiting {
		return r.Since
	}
	return r.since(status.Sample.WaitedSince)
}

// backlogSince returns from when on the channel has not been empty. It has held its oldest event at least.
func (r *reading) backlogSince() time.Time {
	since := r.since(func(_, before status.Sample) bool { return before.Held.Events > 0 })
	return slices.MinFunc([]time.Time{since, cmp.Or(r.Backlog.Oldest, since)}, time.Time.Compare)
}

func (r *reading) since(holds func(s, before status.Sample) bool) time.Time {
	i := len(r.samples) - 2
	for i > 0 && holds(r.samples[i], r.samples[i-1]) {
		i--
	}
	return r.samples[i].At
}

// effects says what a channel holds, and whom it holds up.
func (j judge) effects(c *reading) (effects []string) {
	b := c.Backlog
	holds := fmt.Sprintf("%s holds %s", title(status.Channel, c.Name), events(b.Events))
	if !b.Oldest.IsZero() {
		holds += ", the oldest from " + duration(time.Since(b.Oldest)) + " ago"
	}
	switch {
	case b.Limit != "" && c.outlook.full && b.Fill < nearlyFull:
		holds += ". It has no room for the next batch, at " + b.FillText
	case b.Limit != "" && c.outlook.full:
		holds += ". It is full, at " + b.FillText
	case b.Limit != "" && c.outlook.behind && c.outlook.untilFull > 0:
		holds += fmt.Sprintf(". It grows by %s, and reaches its %s in %s", rate(c.outlook.growth), c.outlook.limit, duration(c.outlook.untilFull))
	case b.Trend != "" && !c.outlook.full && c.outlook.growth != 0:
		holds += ". It " + b.Trend
	}
	effects = append(effects, holds+".")
	waiting := filter(j.attached(status.Source, c.Name), func(s *reading) bool { return s.State == status.Waiting && c.outlook.full })
	if len(waiting) == 0 {
		return effects
	}
	effects = append(effects, heldUp(names(waiting)))
	// A put goes into all of a source's channels or into none.
	starved := filter(j.ofKind(status.Channel), func(other *reading) bool {
		return other != c && slices.ContainsFunc(waiting, func(s *reading) bool { return slices.Contains(s.Channels, other.Name) })
	})
	if len(starved) > 0 {
		effects = append(effects, fmt.Sprintf("%s %s nothing from %s meanwhile.",
			title(status.Channel, names(starved)...), agree(len(starved), "gets", "get"), agree(len(waiting), "it", "them")))
	}
	return effects
}
