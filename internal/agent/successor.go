package agent

import "slices"

// successor is the channel that takes another's place in a reload.
type successor struct {
	name string
	// sameFlow says that events reach the same sinks either way, so there is no need to drain first.
	sameFlow bool
}

// findSuccessors says, for each channel of before, which one of after takes its place, if any.
func findSuccessors(before, after *Plan) map[string]successor {
	found, taken := map[string]successor{}, map[string]bool{}
	isNew := func(channel string) bool { return find(before.channels, channel) == nil }
	for _, c := range before.channels {
		namesake := find(after.channels, c.Name)
		name, sinksMoved := channelOfSinks(c.Name, before, after)
		switch {
		case namesake != nil && (namesake.drained || !sinksMoved):
			found[c.Name] = successor{c.Name, true}
		case sinksMoved:
			found[c.Name], taken[name] = successor{name, isNew(name)}, true
		}
	}
	// An old channel that only shares a source has its own copies of the events, so it is no successor.
	for _, c := range before.channels {
		i := slices.IndexFunc(after.channels, func(next *channelPlan) bool {
			return isNew(next.Name) && !taken[next.Name] && shareAFeeder(before, c.Name, after, next.Name)
		})
		if _, done := found[c.Name]; !done && i >= 0 {
			name := after.channels[i].Name
			found[c.Name], taken[name] = successor{name: name}, true
		}
	}
	return found
}

// channelOfSinks returns the channel that a channel's sinks take from after the reload.
func channelOfSinks(channel string, before, after *Plan) (string, bool) {
	for _, s := range before.sinks {
		if s.channel != channel {
			continue
		}
		if next := counterpart(s, before.sinks, after.sinks); next != nil {
			return next.channel, true
		}
	}
	return "", false
}

// shareAFeeder reports whether a source, or a sink with dead letters, fed one channel and now feeds the other.
func shareAFeeder(before *Plan, from string, after *Plan, to string) bool {
	return slices.ContainsFunc(before.sources, func(s *sourcePlan) bool {
		next := counterpart(s, before.sources, after.sources)
		return next != nil && slices.Contains(s.channels, from) && slices.Contains(next.channels, to)
	}) || slices.ContainsFunc(before.sinks, func(s *sinkPlan) bool {
		next := counterpart(s, before.sinks, after.sinks)
		return next != nil && s.deadLetter == from && next.deadLetter == to
	})
}

// counterpart returns what item, one of own, is among others: the one of its
// name, or else one with its settings and a name that own lacks. It may be nil.
func counterpart[T interface {
	named
	sameSettings(T) bool
}](item T, own, others []T) (found T) {
	if slices.Contains(names(others), item.name()) {
		return find(others, item.name())
	}
	for _, other := range others {
		if !slices.Contains(names(own), other.name()) && item.sameSettings(other) {
			return other
		}
	}
	return found
}
