package overview

import (
	"fmt"
	"slices"

	"flume-agent/internal/observe/status"
)

func (j judge) ofSource(s *reading) (problems []Problem) {
	// A full channel has its own problem, or is part of its sink's.
	explained := slices.ContainsFunc(j.channels(s), func(c *reading) bool { return c.outlook.full || c.State == status.Failing })
	switch {
	case s.State == status.Failing:
		p := s.failure(Critical, "is failing")
		p.Advice = "The source keeps trying, and goes on by itself once the cause is mended."
		problems = append(problems, p)
	case s.State == status.Waiting && (s.hasStuckPlugin() || s.latest().IsWaiting() && !explained):
		problems = append(problems, s.failure(Warning, "is "+s.StateText))
	case s.State == status.Stopped && j.Phase == Running && j.Reloading.IsZero():
		p := s.problem("stopped", Note, "has ended, and reads no more")
		p.Since = s.Since
		problems = append(problems, p)
	}
	problems = append(problems, s.ofFiles()...)
	if len(problems) == 0 && s.State == status.Idle && s.Metrics["EventReceivedCount"] == 0 {
		p := s.problem("silent", Note, "has read nothing since it started")
		p.Since = s.Since
		if s.Fault != nil {
			p.Cause, p.Last = s.Fault.Message, s.Fault.At
		}
		problems = append(problems, p)
	}
	return problems
}

func (r *reading) ofFiles() (problems []Problem) {
	if stuck := int64(r.Metrics["StuckFileCount"]); stuck > 0 {
		p := r.problem("unreadable", Warning, "cannot read "+count(stuck, "file"))
		if r.Fault != nil {
			p.Cause, p.Last = r.Fault.Message, r.Fault.At
		}
		problems = append(problems, p)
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
