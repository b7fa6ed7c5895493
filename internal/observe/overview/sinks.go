package overview

import (
	"fmt"
	"slices"
	"time"

	"flume-agent/internal/observe/status"
)

// A write is a problem after slowWrite, and a grave one after hungWrite.
const slowWrite, hungWrite = 5 * time.Second, 30 * time.Second

// isDown reports whether a sink has a problem that keeps it from taking events.
func (r *reading) isDown() bool {
	return r.State == status.Failing || r.State == status.Waiting && (r.hasStuckPlugin() || time.Since(r.Since) > slowWrite)
}

func (r *reading) hangs() bool { return r.latest().WaitingFor() > slowWrite }

// isRetryingRejected covers the moments in which rejected events are with the sink, and so are not set aside.
func (r *reading) isRetryingRejected() bool {
	rise, _ := r.spell(func(s status.Sample) int64 { return s.Rejected }, 2*slowWrite)
	return rise > 0
}

// canDeliver reports whether a sink gets events, and takes them. A failover group has one write at a time, so a better sink that hangs holds up the rest.
func (j judge) canDeliver(sink *reading) bool {
	return !sink.isDown() && sink.State != status.Standby && !slices.ContainsFunc(j.components, func(other *reading) bool {
		return slices.Contains(sink.live.Preferred, other.live.Activity) && other.hangs()
	})
}

func (j judge) ofSink(sink *reading) []Problem {
	if !sink.isDown() {
		return append(j.ofDeadLetters(sink), sink.ofFlapping(Note)...)
	}
	channel := j.channels(sink)[0]
	working := filter(j.attached(status.Sink, channel.Name), j.canDeliver)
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
		p.Effects = append(p.Effects, fmt.Sprintf("It holds %s on the local disk, the oldest from %s ago.", bytes(staged), duration(age)))
		p.Advice = "The files go up once the cause is mended."
		working = nil // No other sink can deliver what this one has staged.
	case channel.State == status.Idle && channel.Backlog.Events == 0 && time.Since(sink.Fault.At) > status.Window:
		p = sink.failure(Note, "failed when it was last tried")
		p.Advice = "Its channel is empty. The next events will show whether it works again."
		return []Problem{p}
	case sink.DeadLetter == "" && (rejected > 0 || sink.isRetryingRejected()):
		p = sink.failure(Critical, "cannot deliver")
		if sink.Out.EventRate > 0 {
			p = sink.failure(Critical, "cannot deliver some events")
		}
		p.Effects = append(p.Effects, "Its destination rejects some events for good. They stay in the channel, and are tried again.")
		p.Advice = "Mend what the destination objects to, or give the sink a deadLetterChannel."
		p.Command = j.channelCommand("dump", channel.Name)
		working = nil
	default:
		p = sink.failure(Critical, "cannot deliver")
		p.Advice = "The sink keeps trying, and goes on by itself once the cause is mended."
	}
	if sink.State == status.Failing && sink.hangs() {
		p.Effects = append(p.Effects, fmt.Sprintf("Its present try has hung for %s.", duration(sink.latest().WaitingFor())))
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
	p.Since, p.Effects = since, []string{fmt.Sprintf("In the last %s, %s went to channel %s.", duration(status.Window), count(recent, "dead letter"), sink.DeadLetter)}
	return []Problem{sink.blame(p)}
}

// explains reports whether the problems of a channel's sinks already account for its backlog.
func (j judge) explains(sinks []*reading) bool {
	return len(sinks) > 0 && !slices.ContainsFunc(sinks, j.canDeliver)
}
