package flumetest_test

import (
	"context"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

type selector struct{ *flaw }

func (s selector) Routes() []flume.Route {
	switch s.name {
	case "has no routes":
		return nil
	case "names another channel":
		return []flume.Route{{Optional: []string{"c9"}}}
	}
	return []flume.Route{{Required: []string{"c1"}}, {Required: []string{"c2"}}}
}

func (s selector) Select(_ context.Context, events []flume.Event, choose func(event, route int)) error {
	s.enter()
	for i := range events {
		switch s.name {
		case "chooses no route":
			choose(i, 2)
		case "goes backwards":
			choose(len(events)-1-i, 0)
		case "changes the event":
			events[i].Headers = nil
		default:
			choose(i, len(events[i].Body)%2)
		}
	}
	return nil
}

func TestTheSelectorSuiteFindsEachFlaw(t *testing.T) {
	expectFailures(t, func(t testing.TB, f *flaw) {
		rig := flumetest.NewRig(t, "")
		rig.Channels = []string{"c1", "c2"}
		spec := define(f, flume.Info{Name: "selector"}, func(*flume.Env) flume.Selector { return selector{f} })
		flumetest.TestSelector(t, rig, spec, flumetest.Samples("host", "a"))
	}, lifecycleFlaws, map[string]string{
		"has no routes":                  "has no routes",
		"names another channel":          `a route names "c9"`,
		"chooses no route":               "route 2 of 2",
		"goes backwards":                 "after event",
		"changes the event":              "changed the slice",
		"is not safe for concurrent use": "in several goroutines panicked",
	})
}
