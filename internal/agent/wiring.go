package agent

import (
	"cmp"
	"slices"
	"strings"

	"flume-agent/internal/config"
	"flume-agent/internal/format/spelling"
)

type sourceWiring struct {
	keys     config.Section
	channels []string
}

type sinkWiring struct {
	keys                config.Section
	channel, deadLetter string
}

func (s sinkWiring) name() string { return s.keys.Name() }

func (b *builder) wireSources() []sourceWiring {
	var sources []sourceWiring
	for _, keys := range b.root.Members("sources") {
		if source, runs := b.wireSource(keys); runs {
			sources = append(sources, source)
		}
	}
	return sources
}

// wireSource reads a source's channels. As in Flume, a source left with none does not run.
func (b *builder) wireSource(keys config.Section) (_ sourceWiring, runs bool) {
	if !keys.Has("type") {
		leaveOutUntyped(keys, "source")
		return sourceWiring{}, false
	}
	if !keys.Has("channels") {
		keys.Errorf("channels", "is required and not set")
	}
	channels := slices.DeleteFunc(keys.Names("channels"), func(name string) bool {
		unknown := !slices.Contains(b.channels, name)
		if unknown && !keys.InComment("channels", name) {
			keys.Warnf("channels", "%s is not a channel of this agent, and is left out%s", name, config.NameHint(name, b.channels))
		}
		return unknown
	})
	if len(channels) == 0 && keys.Has("channels") {
		keys.Warnf("channels", "leaves the source with no channel, so it does not run")
		keys.Skip()
		return sourceWiring{}, false
	}
	return sourceWiring{keys, channels}, true
}

// wireSinks reads each sink's channels. As in Flume, a sink whose channel does not exist does not run.
func (b *builder) wireSinks() []sinkWiring {
	var sinks []sinkWiring
	for _, keys := range b.root.Members("sinks") {
		if !keys.Has("type") {
			leaveOutUntyped(keys, "sink")
			continue
		}
		s := sinkWiring{keys, keys.Sub("channel").Value(), keys.Sub("deadLetterChannel").Value()}
		switch {
		case s.channel == "":
			keys.Errorf("channel", "is required and not set")
		case len(strings.Fields(s.channel)) > 1:
			keys.Errorf("channel", "a sink takes from one channel; add a sink for each of %s", s.channel)
		case !slices.Contains(b.channels, s.channel):
			keys.Warnf("channel", "%s is not a channel of this agent, so the sink does not run%s", s.channel, spelling.DidYouMean(s.channel, b.channels))
			keys.Skip()
			continue
		}
		if s.deadLetter != "" && !slices.Contains(b.channels, s.deadLetter) {
			keys.Errorf("deadLetterChannel", "%s is not a channel of this agent%s", s.deadLetter, spelling.DidYouMean(s.deadLetter, b.channels))
		}
		sinks = append(sinks, s)
	}
	for _, s := range sinks {
		if s.deadLetter != "" && leadsTo(sinks, s.deadLetter, s.channel, nil) {
			s.keys.Errorf("deadLetterChannel", "makes a cycle: rejected events would come back to %s", s.channel)
		}
	}
	return sinks
}

// leaveOutUntyped does as Flume does, since people turn a source or sink off by commenting out its type.
func leaveOutUntyped(keys config.Section, kind string) {
	hint := ""
	if slip, ok := spelling.Nearest("type", slices.Collect(keys.Keys())); ok {
		hint = "; is " + keys.FullKey(slip) + " meant to be it?"
	}
	keys.Warnf("type", "is not set, so the %s does not run%s", kind, hint)
	keys.Skip()
}

// deadLetterDepths gives each channel a depth greater than that of any whose dead letters it takes.
func deadLetterDepths(sinks []sinkWiring) map[string]int {
	depths := map[string]int{}
	for range sinks {
		for _, s := range sinks {
			if s.deadLetter != "" {
				depths[s.deadLetter] = max(depths[s.deadLetter], depths[s.channel]+1)
			}
		}
	}
	return depths
}

// reservationOrder is the same for every source, so that none can deadlock another.
// A dead-letter channel comes after its feeders: a source that held its room
// while it waited for theirs would keep their sinks from making any.
func reservationOrder(channels []string, depths map[string]int) []string {
	return slices.SortedFunc(slices.Values(channels), func(a, b string) int {
		return cmp.Or(depths[a]-depths[b], strings.Compare(a, b))
	})
}

// leadsTo reports whether an event in channel from can reach target by being rejected.
func leadsTo(sinks []sinkWiring, from, target string, seen []string) bool {
	return from == target || !slices.Contains(seen, from) && slices.ContainsFunc(sinks, func(s sinkWiring) bool {
		return s.channel == from && s.deadLetter != "" && leadsTo(sinks, s.deadLetter, target, append(seen, from))
	})
}
