package agent

import "slices"

// successor is the channel that takes another's place in a reload.
type successor struct {
	// name is empty if there is none.
	name string
	// sameFlow says that events reach the same sinks either way, so there is no need to drain first.
	sameFlow bool
	// replica says that a channel with no successor held only copies: its sources go on without it, and read nothing again.
	replica bool
}

// likeness is what a channel of one plan has in common with a channel of the next.
type likeness struct {
	from, to     string
	sink, feeder bool
}

// score counts what the channels are connected to for more than their names, which people swap and renumber.
func (l likeness) score() (score int) {
	for _, shared := range []bool{l.sink, l.feeder} {
		if shared {
			score += 2
		}
	}
	if l.from == l.to {
		score++
	}
	return score
}

// findSuccessors says, for each channel of before, which one of after takes its place, if any.
func findSuccessors(before, after *Plan) map[string]successor {
	found, predecessors := map[string]successor{}, map[string][]string{}
	for _, l := range likenesses(before, after) {
		others := predecessors[l.to]
		// Two flows may merge. But a channel that shares a source with another has the same events, or none of its business.
		merges := l.sink || l.feeder && !slices.ContainsFunc(others, func(other string) bool { return before.shareASource(l.from, other) })
		if _, done := found[l.from]; !done && (others == nil || merges) {
			found[l.from] = successor{name: l.to, sameFlow: others == nil && (l.sink || l.from == l.to)}
			predecessors[l.to] = append(others, l.from)
		}
	}
	for _, c := range before.channels {
		if _, done := found[c.Name]; !done {
			found[c.Name] = successor{replica: isReplica(c.Name, before, after)}
		}
	}
	return found
}

// likenesses returns the pairs of channels that have anything in common, the most alike first.
func likenesses(before, after *Plan) []likeness {
	var all []likeness
	pair := func(from, to string) *likeness {
		i := slices.IndexFunc(all, func(l likeness) bool { return l.from == from && l.to == to })
		if i < 0 {
			i, all = len(all), append(all, likeness{from: from, to: to})
		}
		return &all[i]
	}
	for _, c := range before.channels {
		if find(after.channels, c.Name) != nil {
			pair(c.Name, c.Name)
		}
	}
	for _, s := range before.sinks {
		next := counterpart(s, before.sinks, after.sinks)
		if next == nil {
			continue
		}
		pair(s.channel, next.channel).sink = true
		if s.deadLetter != "" && next.deadLetter != "" {
			pair(s.deadLetter, next.deadLetter).feeder = true
		}
	}
	for _, s := range before.sources {
		next := counterpart(s, before.sources, after.sources)
		if next == nil {
			continue
		}
		for _, from := range s.channels {
			for _, to := range next.channels {
				pair(from, to).feeder = true
			}
		}
	}
	slices.SortStableFunc(all, func(a, b likeness) int { return b.score() - a.score() })
	return all
}

func (p *Plan) shareASource(one, other string) bool {
	return slices.ContainsFunc(p.sources, func(s *sourcePlan) bool {
		return slices.Contains(s.channels, one) && slices.Contains(s.channels, other)
	})
}

// isReplica reports whether all that fed a channel goes on, and none of it would
// read the channel's events again to send them elsewhere. That could only repeat them in its other channels.
func isReplica(channel string, before, after *Plan) bool {
	return !slices.ContainsFunc(before.sinks, func(s *sinkPlan) bool { return s.deadLetter == channel }) &&
		!slices.ContainsFunc(before.sources, func(s *sourcePlan) bool {
			goesOn := counterpart(s, before.sources, after.sources) != nil
			return slices.Contains(s.channels, channel) && (!goesOn || s.spec.Replayable && len(s.routes) > 1)
		})
}

// renamable is a source or sink.
type renamable[T any] interface {
	named
	sameSettings(T) bool
}

// counterpart returns what item, which stands among own, is among others, or nil. That is one with
// its settings, or else the one of its name, unless another of own has been renamed to that.
func counterpart[T renamable[T]](item T, own, others []T) (none T) {
	unchanged := func(a T, among []T) bool {
		return slices.ContainsFunc(among, func(b T) bool { return a.name() == b.name() && a.sameSettings(b) })
	}
	// Several may have the same settings, and those pair up in order.
	renamed := func(all, rest []T, like T) []T {
		return selectFrom(all, func(a T) bool { return a.sameSettings(like) && !unchanged(a, rest) })
	}
	if unchanged(item, others) {
		return find(others, item.name())
	}
	candidates := renamed(others, own, item)
	if i := max(slices.Index(names(renamed(own, others, item)), item.name()), 0); i < len(candidates) {
		return candidates[i]
	}
	i := slices.Index(names(others), item.name())
	if i < 0 || slices.ContainsFunc(renamed(own, others, others[i]), func(a T) bool { return a.name() != item.name() }) {
		return none
	}
	return others[i]
}
