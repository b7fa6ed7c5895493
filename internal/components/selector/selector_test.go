package selector_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/selector"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func threeChannels(t *testing.T, keys string) *flumetest.Rig {
	rig := flumetest.NewRig(t, keys)
	rig.Channels = []string{"c1", "c2", "c3"}
	return rig
}

func routeOf(s flume.Selector, e flume.Event) (chosen flume.Route) {
	if err := s.Select(context.Background(), []flume.Event{e}, func(_, route int) { chosen = s.Routes()[route] }); err != nil {
		panic(err)
	}
	return chosen
}

// routes returns the required and optional channels of an event for each value of the header zone.
func routes(s flume.Selector, zones ...string) (chosen []string) {
	for _, zone := range zones {
		route := routeOf(s, flumetest.Event("", "zone", zone))
		chosen = append(chosen, fmt.Sprint(route.Required, route.Optional))
	}
	return chosen
}

func TestReplicatingRequiresAllButTheOptionalChannels(t *testing.T) {
	expect.Equal(t, routes(flumetest.Open(t, threeChannels(t, ""), selector.Replicating), "eu"), "[c1 c2 c3] []")
	expect.Equal(t, routes(flumetest.Open(t, threeChannels(t, "optional = c2"), selector.Replicating), "eu"), "[c1 c3] [c2]")
}

func TestMultiplexingGoesByTheHeader(t *testing.T) {
	s := flumetest.Open(t, threeChannels(t, `
		header = zone
		mapping.eu = c1 c2
		mapping.eu.west = c2
		optional.eu = c3
		optional.us = c1
		default = c3`), selector.Multiplexing)
	expect.Equal(t, routes(s, "eu", "eu.west", "us", "EU", ""), "[c1 c2] [c3]", "[c2] []", "[c3] [c1]", "[c3] []", "[c3] []")
	expect.Equal(t, routeOf(s, flume.Event{}).Required, "c3")
}

func TestMultiplexingTellsAnUnmappedValueFromNone(t *testing.T) {
	s := flumetest.Open(t, threeChannels(t, "header = zone\nmapping.eu = c1\noptional.us = c1\nunmapped = c2\ndefault = c3"), selector.Multiplexing)
	expect.Equal(t, routes(s, "eu", "us", "asia"), "[c1] []", "[c2] [c1]", "[c2] []")
	expect.Equal(t, routeOf(s, flume.Event{}).Required, "c3")
}

func TestMultiplexingFindsEachOfAnyNumberOfValues(t *testing.T) {
	keys, zones, want := "header = zone\n", []string{"unmapped"}, []string{"[] []"}
	for i := range 20 {
		keys += fmt.Sprintf("mapping.z%d = c%d\n", i, i%3+1)
		zones, want = append(zones, fmt.Sprint("z", i)), append(want, fmt.Sprintf("[c%d] []", i%3+1))
		expect.Equal(t, routes(flumetest.Open(t, threeChannels(t, keys), selector.Multiplexing), zones...), want...)
	}
}

func TestLoadBalancingTakesTurns(t *testing.T) {
	s := flumetest.Open(t, threeChannels(t, ""), selector.LoadBalancing)
	expect.Equal(t, routes(s, "", "", "", ""), "[c1] []", "[c2] []", "[c3] []", "[c1] []")
}

func TestRandomLoadBalancingUsesEveryChannelAndNoOrder(t *testing.T) {
	s := flumetest.Open(t, threeChannels(t, "policy = random"), selector.LoadBalancing)
	chosen := strings.Join(routes(s, make([]string, 1000)...), "")
	for _, name := range []string{"c1", "c2", "c3"} {
		if twice := strings.Repeat("["+name+"] []", 2); !strings.Contains(chosen, twice) {
			t.Errorf("%s was never chosen twice in a row", name)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct {
		spec       flume.Spec[flume.Selector]
		keys, want string
		stops      bool
	}{
		{selector.Replicating, "optional = c9", "optional: c9 is not one of this source's channels", false},
		{selector.Multiplexing, "mapping.eu = c9", "mapping.eu: c9 is not one of", true},
		{selector.Multiplexing, "optional.eu = c9", "optional.eu: c9 is not one of", true},
		{selector.Multiplexing, "default = c9", "default: c9 is not one of", true},
		{selector.Multiplexing, "", "every event is dropped", false},
		{selector.LoadBalancing, "policy = fair", "round_robin", true},
	} {
		rig := threeChannels(t, c.keys)
		if got := flumetest.Diagnose(rig, c.spec); !strings.Contains(got, c.want) || (rig.Err() != nil) != c.stops {
			t.Errorf("%s with %q: got %q, want %q", c.spec.Name, c.keys, got, c.want)
		}
	}
}
