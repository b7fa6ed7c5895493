package overview

import (
	"fmt"
	"slices"
	"time"

	"flume-agent/internal/observe/status"
)

// A write is a problem after slowWrite, and a grave one after hungWrite.
const slowWrite, hungWrite = 5 * time.Second, 30 * time.Second

// problem begins one of the component's own. topic tells it from the component's others.
func (r *reading) problem(topic string, level Level, predicate string) Problem {
	return Problem{
		ID: fmt.Sprintf("%s %s.%s", topic, r.Kind, r.Name), Level: level, Kind: r.Kind, Name: r.Name,
		Summary: title(r.Kind, r.Name) + " " + predicate + ".",
	}
}

// failure begins the problem of a component that is failing or waiting.
func (r *reading) failure(level Level, predicate string) Problem {
	p := r.problem("failing", level, predicate)
	p.Since = r.Since
	if r.State == status.Failing || r.hasStuckPlugin() {
		return r.blame(p)
	}
	return p
}

// blame gives p the component's last error as its cause.
func (r *reading) blame(p Problem) Problem {
	if r.Fault != nil {
		p.Cause, p.Last = r.Fault.Message, r.Fault.At
	}
	return p
}

// refusals counts those of the window, and says from when on there have been some in every window.
func (r *reading) refusals() (recent int64, since time.Time) {
	since = r.latest().At
	for i := len(r.samples) - 1; i > 0 && since.Sub(r.samples[i].At) <= status.Window; i-- {
		if r.samples[i].Refused > r.samples[i-1].Refused {
			since = r.samples[i].At
		}
	}
	return r.latest().Refused - r.window[0].Refused, since
}

// isDown reports whether a sink has a problem that keeps it from taking events.
func (r *reading) isDown() bool {
	return r.State == status.Failing || r.State == status.Waiting && (r.hasStuckPlugin() || time.Since(r.Since) > slowWrite)
}

func (j judge) ofSink(sink *reading) []Problem {
	if !sink.isDown() {
		return j.ofDeadLetters(sink)
	}
	channel := j.channels(sink)[0]
	working := filter(j.attached(status.Sink, channel.Name), func(s *reading) bool { return !s.isDown() && s.State != status.Standby })
	var p Problem
	switch rejected := int64(channel.Metrics["RejectedSize"]); {
	case sink.State == status.Waiting:
		p = sink.failure(Warning, "is "+sink.StateText)
		if time.Since(sink.Since) > hungWrite || channel.outlook.full {
			p.Level = Critical
		}
		p.Advice = "Its write has not returned. Look at the destination, and at the network on the way to it."
	case sink.live.Metrics.FailingInBackground():
		p = sink.failure(Critical, "cannot upload its files")
		staged, age := int64(sink.Metrics["StagedBytes"]), time.Duration(sink.Metrics["OldestStagedAge"])*time.Millisecond
		p.Effects = []string{fmt.Sprintf("It holds %s on the local disk, the oldest from %s ago.", bytes(staged), Span(age))}
		p.Advice = "The files go up once the cause is mended."
		working = nil // No other sink can deliver what this one has staged.
	case sink.DeadLetter == "" && (rejected > 0 || sink.Metrics["EventRejectedCount"] > 0 && sink.Out.EventRate > 0):
		p = sink.failure(Critical, "cannot deliver")
		p.Effects = []string{"Its destination rejects some events for good. They stay in the channel, and are tried again."}
		p.Advice = "Mend what the destination objects to, or give the sink a deadLetterChannel."
		p.Command = j.command("channel", "dump", channel.Name)
		working = nil
	default:
		p = sink.failure(Critical, "cannot deliver")
		p.Advice = "The sink keeps trying, and goes on by itself once the cause is mended."
	}
	if len(working) > 0 {
		p.Level = Warning
		p.Effects = append(p.Effects, fmt.Sprintf("%s %s its place.", title(status.Sink, names(working)...), agree(len(working), "takes", "take")))
	} else {
		p.Effects = append(p.Effects, j.effects(channel)...)
	}
	return []Problem{p}
}

// ofDeadLetters is for a dead-letter channel that a sink drains. Any other has the problem itself.
func (j judge) ofDeadLetters(sink *reading) []Problem {
	recent, since := sink.refusals()
	if recent == 0 || len(j.attached(status.Sink, sink.DeadLetter)) == 0 {
		return nil
	}
	p := sink.problem("rejected", Warning, "has some events rejected by its destination")
	if sink.Out.EventRate == 0 {
		p = sink.problem("rejected", Warning, "has all its events rejected by its destination")
	}
	p.Since, p.Effects = since, []string{fmt.Sprintf("In the last %s, %s went to channel %s.", Span(status.Window), count(recent, "dead letter"), sink.DeadLetter)}
	return []Problem{sink.blame(p)}
}

// explains reports whether the problems of a channel's sinks already account for its backlog.
func explains(sinks []*reading) bool {
	return len(sinks) > 0 && !slices.ContainsFunc(sinks, func(s *reading) bool { return !s.isDown() && s.State != status.Standby })
}
