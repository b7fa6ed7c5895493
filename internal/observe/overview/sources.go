package overview

import (
	"fmt"
	"slices"
	"time"

	"flume-agent/internal/observe/status"
)

func (j judge) ofSource(s *reading) (problems []Problem) {
	// A full channel has its own problem, or is part of its sink's.
	explained := slices.ContainsFunc(j.channels(s), func(c *reading) bool {
		return c.outlook.full || c.outlook.setsPace || c.State == status.Failing
	})
	// A stop and a reload end sources too.
	ended := (s.State == status.Stopped || s.live.Done.Load()) && j.Phase == Running && j.Reloading.IsZero()
	switch {
	case s.State == status.Failing && ended:
		p := s.failure(Critical, "has failed, and reads no more")
		p.Advice = "It does not try again by itself. The log has the details. For an exec source, set restart = true."
		problems = append(problems, p)
	case s.State == status.Failing:
		p := s.failure(Critical, "is failing")
		p.Advice = "The source keeps trying, and goes on by itself once the cause is mended."
		problems = append(problems, p)
	case s.State == status.Waiting && (s.hasStuckPlugin() || s.latest().IsWaiting() && !explained):
		problems = append(problems, s.failure(Warning, "is "+s.StateText))
	case ended:
		p := s.problem("stopped", Note, "has ended, and reads no more")
		p.Since = s.Since
		problems = append(problems, p)
	default:
		problems = s.ofFlapping(Warning)
	}
	problems = append(problems, s.ofFiles()...)
	if recent, since := s.refusals(); len(problems) == 0 && recent > 0 {
		p := s.problem("refused", Note, "cannot take some of its input")
		if s.In.EventRate == 0 && recent > 1 {
			p = s.problem("refused", Warning, "cannot take any of its input")
		}
		p.Since, p.Effects = since, []string{fmt.Sprintf("It failed to read or refused input %s in the last %s.", count(recent, "time"), duration(status.Window))}
		problems = append(problems, s.blame(p))
	}
	if len(problems) == 0 && s.State == status.Idle && s.Metrics["EventReceivedCount"] == 0 {
		p := s.problem("silent", Note, "has read nothing since it started")
		p.Since = s.Since
		problems = append(problems, s.blame(p))
	}
	return problems
}

// unread returns the input that a source knows to be ahead of it, and how long that takes at its rate since it began to wait.
func (r *reading) unread() (amount string, takes time.Duration) {
	since := r.since(status.Sample.WaitedSince)
	from := r.window[slices.IndexFunc(r.window, func(s status.Sample) bool { return !s.At.Before(since) })]
	speed, byteSpeed := rates(from, r.latest(), func(s status.Sample) status.Amount { return s.In })
	lag, format := r.Metrics["KafkaPartitionLag"], events
	if lag == 0 {
		lag, format, speed = r.Metrics["LagBytes"], bytes, byteSpeed
		// Bytes are counted after the filters.
		if received := r.Metrics["EventReceivedCount"]; received > 0 {
			speed *= received / max(received-r.Metrics["EventFilteredCount"], 1)
		}
	}
	if speed <= 0 {
		return "", 0
	}
	return format(int64(lag)), time.Duration(min(lag/speed, farFuture.Seconds()) * float64(time.Second))
}

func (r *reading) ofFiles() (problems []Problem) {
	if stuck := int64(r.Metrics["StuckFileCount"]); stuck > 0 {
		problems = append(problems, r.blame(r.problem("unreadable", Warning, "cannot read "+count(stuck, "file"))))
	}
	unmatched := filter(r.FileGroups, func(g FileGroup) bool { return g.Matched == 0 })
	if len(unmatched) == 0 {
		return problems
	}
	p := r.problem("unmatched", Warning, "matches no file")
	if len(unmatched) < len(r.FileGroups) {
		p = r.problem("unmatched", Note, fmt.Sprintf("matches no file in %d of its %d groups", len(unmatched), len(r.FileGroups)))
	}
	for _, group := range unmatched {
		p.Details = append(p.Details, "filegroups."+group.Name)
	}
	if r.State == status.Idle {
		p.Since = r.Since
	}
	p.Advice = "Check the folder, and that the agent's user may list it. The file name is a regex, so write .*\\.log and not *.log."
	return append(problems, p)
}
