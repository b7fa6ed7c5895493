package overview

import (
	"fmt"
	"time"

	"flume-agent/internal/observe/status"
)

// A component flaps if it has begun to fail flapCount times, with no more than flapGap after each.
const flapCount, flapGap = 3, time.Minute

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
	if n, since := r.failures(); n >= flapCount {
		p.Effects = []string{fmt.Sprintf("It has lately failed %s.", count(n, "time"))}
		if since.Before(p.Since) {
			p.Since = since
		}
	}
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

// ofFlapping is for a component that works at this moment.
func (r *reading) ofFlapping(level Level) []Problem {
	if n, _ := r.failures(); n < flapCount || r.State != status.Flowing && r.State != status.Idle {
		return nil
	}
	p := r.failure(level, "fails again and again")
	_, p.Since = r.failures()
	return []Problem{r.blame(p)}
}

// failures counts the times that the component has lately begun to fail, and says when the first was.
func (r *reading) failures() (n int64, since time.Time) {
	return r.spell(func(s status.Sample) int64 { return s.Failures }, flapGap)
}

// refusals counts those of the window, and says from when on there have been some in every window.
func (r *reading) refusals() (recent int64, since time.Time) {
	_, since = r.spell(func(s status.Sample) int64 { return s.Refused }, status.Window)
	return r.latest().Refused - r.window[0].Refused, since
}

// spell follows a counter back for as long as it has risen with no longer pause than gap. It returns that rise, and its start.
func (r *reading) spell(counter func(status.Sample) int64, gap time.Duration) (rise int64, since time.Time) {
	since = r.latest().At
	for i := len(r.samples) - 1; i > 0 && since.Sub(r.samples[i].At) <= gap; i-- {
		if step := counter(r.samples[i]) - counter(r.samples[i-1]); step > 0 {
			rise, since = rise+step, r.samples[i].At
		}
	}
	return rise, since
}
