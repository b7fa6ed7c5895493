package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
)

// Process is what is known of the agent besides its topology.
type Process struct {
	Version string
	// Files is the config's, unless that comes from elsewhere.
	Files   []string
	Started time.Time
	Phase   Phase
	// PhaseSince is when the phase began, and Reloading when the reload that is under way did.
	PhaseSince, Reloading time.Time
	Reload                *Reload
	// Metrics is the agent's own.
	Metrics *metrics.Set
}

// judge is the components, as they were read once for all the findings.
type judge struct {
	Process
	topology   *status.Topology
	components []*reading
}

// Judge reads the components, and finds their problems.
func Judge(process Process, topology *status.Topology) Report {
	j := judge{Process: process, topology: topology}
	for _, c := range topology.Components {
		j.components = append(j.components, read(c))
	}
	r := Report{
		Agent: topology.Agent, Version: j.Version, Phase: j.Phase, Started: j.Started, Now: time.Now(), Reload: j.Reload,
		Problems: j.problems(),
	}
	r.Level, r.Verdict = j.verdict(r.Problems)
	for i := range r.Problems {
		p := &r.Problems[i]
		p.Cause = topology.Secrets.Redact(p.Cause)
		if p.Level != Note {
			r.Troubles = append(r.Troubles, p.Summary)
		}
	}
	for _, c := range j.components {
		if c.Kind == status.Source && c.State == status.Waiting && !c.hasStuckPlugin() {
			r.Troubles = append(r.Troubles, heldUp([]string{c.Name}))
		}
		if c.Fault != nil {
			c.Fault.Message = topology.Secrets.Redact(c.Fault.Message)
		}
		if i := slices.IndexFunc(r.Problems, func(p Problem) bool { return p.Kind == c.Kind && p.Name == c.Name }); i >= 0 {
			c.Level = r.Problems[i].Level
		}
		r.Components = append(r.Components, c.Component)
	}
	return r
}

// problems has the worst first. Among equals downstream comes first, since that is where the cause mostly is.
func (j judge) problems() []Problem {
	var all []Problem
	for _, sink := range j.ofKind(status.Sink) {
		all = append(all, j.ofSink(sink)...)
	}
	for _, channel := range j.ofKind(status.Channel) {
		all = append(all, j.ofChannel(channel)...)
	}
	for _, source := range j.ofKind(status.Source) {
		all = append(all, j.ofSource(source)...)
	}
	all = slices.Concat(all, j.ofLosses(), j.ofProcess())
	slices.SortStableFunc(all, func(a, b Problem) int { return cmp.Compare(b.Level.rank(), a.Level.rank()) })
	return all
}

func (l Level) rank() int { return slices.Index([]Level{OK, Note, Warning, Critical}, l) }

func (j judge) verdict(problems []Problem) (Level, string) {
	if len(problems) == 0 {
		return OK, "Nothing is stuck, and nothing has been lost."
	}
	level, verdict := problems[0].Level, problems[0].Summary
	if level == Note {
		verdict = "Nothing is stuck. " + verdict
	}
	if j.Phase == Stopping && problems[0].ID != string(Stopping) {
		verdict = "The agent is stopping. " + verdict
	}
	peers := filter(problems[1:], func(p Problem) bool { return p.Level != Note || level == Note })
	if len(peers) > 0 {
		noun := "more problem"
		if level == Note {
			noun = "more note"
		}
		verdict += fmt.Sprintf(" There %s %s.", agree(len(peers), "is", "are"), count(len(peers), noun))
	}
	return level, verdict
}

// channelCommand returns a command on a channel. A name that looks like a flag goes last, after the end of the flags.
func (j judge) channelCommand(verb, channel string, flags ...string) string {
	if strings.HasPrefix(channel, "-") {
		return j.command(append([]string{"channel", verb}, flags...)...) + " -- " + quote(channel)
	}
	return j.command(append([]string{"channel", verb, channel}, flags...)...)
}

// command returns one that names this agent and its config.
func (j judge) command(words ...string) string {
	words = append(words, "-n", j.topology.Agent)
	for _, file := range j.Files {
		words = append(words, "-f", file)
	}
	if j.Files == nil {
		words = append(words, "-f", "FILE")
	}
	line := []string{"flume-agent"}
	for _, word := range words {
		line = append(line, quote(word))
	}
	return strings.Join(line, " ")
}

func (j judge) ofKind(kind status.Kind) []*reading {
	return filter(j.components, func(c *reading) bool { return c.Kind == kind })
}

// attached returns the sources that feed a channel, or the sinks that take from it.
func (j judge) attached(kind status.Kind, channel string) []*reading {
	return filter(j.ofKind(kind), func(c *reading) bool { return slices.Contains(c.Channels, channel) })
}

// channels returns those that a source feeds, or the one that a sink takes from.
func (j judge) channels(of *reading) []*reading {
	return filter(j.ofKind(status.Channel), func(c *reading) bool { return slices.Contains(of.Channels, c.Name) })
}

func filter[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

func names(components []*reading) (all []string) {
	for _, c := range components {
		all = append(all, c.Name)
	}
	return all
}
