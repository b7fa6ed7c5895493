package agent_test

import (
	"slices"
	"testing"

	"flume-agent/internal/testing/expect"
)

func TestPathsSayWhatACrashRepeats(t *testing.T) {
	once := slices.Concat(onDisk(t.TempDir(), "c1", "c2"), []string{"sinks.k1.once = true"})
	const two = "r1>c1 r1>c2 c1>k1 c2>k2"
	for name, c := range map[string]struct {
		links      string
		keys, want []string
	}{
		"conditions": {
			"r1>c1 c1>k1", []string{"sources.r1.note = between flume-agents", "sinks.k1.note = between flume-agents"},
			[]string{"r1 -> c1 -> k1: exactly once between flume-agents"},
		},
		"a source and a sink that repeat": {
			"r1>c1 r2>c1 c1>k1 r1>c2 c2>k2", []string{"sinks.k2.note = has no ids"},
			[]string{"r1 -> c1 -> k1: exactly once", "r1 -> c2 -> k2: at least once (k2 has no ids)", "r2 -> c1 -> k1: at least once (r2 is a source of type fake)"},
		},
		"a memory channel": {
			two, []string{"channels.c2.type = memory"},
			[]string{"r1 -> c1 -> k1: at least once (c2 is a memory channel that r1 also feeds)", "r1 -> c2 -> k2: at least once (c2 is a memory channel)"},
		},
		"a memory channel that nothing makes up for": {
			"r2>c3 c3>k1", []string{}, []string{"r2 -> c3 -> k1: at least once (c3 is a memory channel, and a crash loses what it holds)"},
		},
		"an optional channel": {
			two, []string{"sources.r1.selector.optional = c2", "sinks.k2.once = true"},
			[]string{"r1 -> c1 -> k1: exactly once", "r1 -> c2 -> k2: exactly once while the optional c2 has room and keeps up"},
		},
		"two destinations": {
			"r1>c1 c1>k1 c1>k2", []string{"sinks.k2.once = true", "sinks.k2.destination = elsewhere"},
			[]string{
				"r1 -> c1 -> k1: at least once (k1 and k2 can each get the same events from c1)",
				"r1 -> c1 -> k2: at least once (k2 and k1 can each get the same events from c1)",
			},
		},
		"dead letters": {
			"r1>c1 c1>k1 c2>k2", []string{"sinks.k1.deadLetterChannel = c2"},
			[]string{"r1 -> c1 -> k1: exactly once", "r1 -> c1 -> k1 -> c2 -> k2: at least once (a dead letter can be copied twice)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan, report := newWorld(t).plan(topology(c.links, slices.Concat(once, c.keys)...))
			expect.NoError(t, report.Err())
			var got []string
			for _, path := range plan.Paths() {
				got = append(got, path.String())
			}
			expect.Equal(t, got, c.want...)
		})
	}
}
