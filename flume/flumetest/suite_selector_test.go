package flumetest_test

import (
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

func (s selector) Select(e *flume.Event) int {
	s.enter()
	switch s.name {
	case "chooses no route":
		return 2
	case "changes the event":
		e.Headers = nil
	}
	return len(e.Body) % 2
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
		"changes the event":              "changed the slice",
		"is not safe for concurrent use": "in several goroutines panicked",
	})
}
