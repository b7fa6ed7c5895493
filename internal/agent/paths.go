package agent

import (
	"cmp"
	"slices"
	"strings"

	"flume-agent/flume"
)

// Path is one way from a source to a sink, and what a crash does to the events that take it.
type Path struct {
	// Names is the source, a channel and its sink, and then any dead-letter channels with theirs.
	Names []string
	flume.Guarantee
}

func (p Path) String() string {
	promise := "at least once (" + p.Note + ")"
	if p.ExactlyOnce {
		promise = strings.TrimSpace("exactly once " + p.Note)
	}
	return strings.Join(p.Names, " -> ") + ": " + promise
}

// Paths returns every way from a source to a sink.
func (p *Plan) Paths() (paths []Path) {
	for _, source := range p.sources {
		for _, channel := range source.env.Channels {
			if !source.requires(channel) && !source.offers(channel) {
				continue
			}
			for _, sink := range p.sinksOf(channel) {
				path := Path{[]string{source.Name, channel, sink.Name}, p.guarantee(source, sink)}
				paths = p.appendDeadLetterPaths(append(paths, path), path, sink)
			}
		}
	}
	return paths
}

func (p *Plan) sinksOf(channel string) []*sinkPlan {
	return selectFrom(p.sinks, func(s *sinkPlan) bool { return s.channel == channel })
}

func (p *Plan) appendDeadLetterPaths(paths []Path, from Path, rejecting *sinkPlan) []Path {
	for _, sink := range p.sinksOf(rejecting.deadLetter) {
		path := Path{slices.Concat(from.Names, []string{sink.channel, sink.Name}), flume.Guarantee{Note: "a dead letter can be copied twice"}}
		paths = p.appendDeadLetterPaths(append(paths, path), path, sink)
	}
	return paths
}

func (p *Plan) guarantee(source *sourcePlan, sink *sinkPlan) flume.Guarantee {
	if reason := cmp.Or(p.channelRepeats(sink.channel), p.sourceRepeats(source, sink.channel), p.sinkRepeats(sink)); reason != "" {
		// Only a source that waits for the delivery can make up for what a memory channel held.
		if !find(p.channels, sink.channel).checked.component.Stats().Durable && (!source.spec.Replayable || source.offers(sink.channel)) {
			reason += ", and a crash loses what it holds"
		}
		return flume.Guarantee{Note: reason}
	}
	conditions := slices.DeleteFunc([]string{source.guarantee().Note, sink.guarantee().Note}, func(note string) bool { return note == "" })
	if source.offers(sink.channel) {
		conditions = append(conditions, "while the optional "+sink.channel+" has room and keeps up")
	}
	return flume.Guarantee{ExactlyOnce: true, Note: strings.Join(slices.Compact(conditions), ", and ")}
}

// channelRepeats returns why a crash repeats events in a channel, or "". So do the two functions after it.
func (p *Plan) channelRepeats(name string) string {
	switch stats := find(p.channels, name).checked.component.Stats(); {
	case stats.Shared:
		return name + " is a Kafka channel"
	case !stats.Durable:
		return name + " is a memory channel"
	}
	return ""
}

func (p *Plan) sourceRepeats(source *sourcePlan, channel string) string {
	if g := source.guarantee(); !g.ExactlyOnce {
		return source.Name + " " + cmp.Or(g.Note, "is a source of type "+source.Type)
	}
	if slices.ContainsFunc(source.routes, func(r flume.Route) bool { return len(r.Required) == 0 && slices.Contains(r.Optional, channel) }) {
		return source.Name + " has a route with no required channel"
	}
	for _, other := range source.env.Channels {
		if reason := p.channelRepeats(other); reason != "" && source.requires(other) {
			return reason + " that " + source.Name + " also feeds"
		}
	}
	return ""
}

// sinkRepeats also looks at the channel's other sinks, since any of them may get what one was writing.
func (p *Plan) sinkRepeats(sink *sinkPlan) string {
	own := sink.guarantee()
	if !own.ExactlyOnce {
		return sink.Name + " " + cmp.Or(own.Note, "is a sink of type "+sink.Type)
	}
	for _, other := range p.sinksOf(sink.channel) {
		if g := other.guarantee(); !g.ExactlyOnce || g.Destination != own.Destination {
			return sink.Name + " and " + other.Name + " can each get the same events from " + sink.channel
		}
	}
	return ""
}
