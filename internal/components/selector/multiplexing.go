package selector

import (
	"context"
	"maps"
	"slices"

	"flume-agent/flume"
)

// Multiplexing routes by a header.
var Multiplexing = flume.Define(flume.Info{
	Name:    "multiplexing",
	Aliases: []string{"org.apache.flume.channel.MultiplexingChannelSelector"},
	Help:    "Chooses each event's channels by the value of one header.",
}, newMultiplexing)

type multiplexingOptions struct {
	Header   string              `key:"header" default:"flume.selector.header" help:"The header to look at."`
	Mapping  map[string][]string `key:"mapping.*" help:"The channels for events with this value, which may hold dots."`
	Optional map[string][]string `key:"optional.*" help:"Further channels for this value, which lose their copy when they are full."`
	Unmapped []string            `key:"unmapped" help:"The channels for events that have the header, with a value that has no mapping. Unset, those of default."`
	Default  []string            `key:"default" help:"The channels for any other event. Without them it is dropped, counted and logged."`
}

// fewValues is how many are quicker to go through than to search or hash.
const fewValues = 8

type multiplexing struct {
	flume.Stateless
	header string
	// routes begins with the default.
	routes []flume.Route
	// values is sorted, and the route of each is one further on.
	values []string
	// unmapped is the route of any other value.
	unmapped int
}

func newMultiplexing(o multiplexingOptions, env *flume.Env) (flume.Selector, error) {
	fallback := known(env, "default", o.Default, env.Config.Errorf)
	m := &multiplexing{header: o.Header, routes: []flume.Route{{Required: fallback}}}
	if len(o.Unmapped) > 0 {
		fallback = known(env, "unmapped", o.Unmapped, env.Config.Errorf)
	}
	values := slices.AppendSeq(slices.Collect(maps.Keys(o.Mapping)), maps.Keys(o.Optional))
	slices.Sort(values)
	m.values = slices.Compact(values)
	for _, value := range m.values {
		route := flume.Route{Required: fallback, Optional: known(env, "optional."+value, o.Optional[value], env.Config.Errorf)}
		if mapped, ok := o.Mapping[value]; ok {
			route.Required = known(env, "mapping."+value, mapped, env.Config.Errorf)
		}
		m.routes = append(m.routes, route)
	}
	if len(o.Unmapped) > 0 {
		m.unmapped, m.routes = len(m.routes), append(m.routes, flume.Route{Required: fallback})
	}
	if len(fallback) == 0 && len(values) == 0 {
		env.Config.Warnf("type", "there is no mapping and no default, so every event is dropped")
	}
	return m, nil
}

func (m *multiplexing) Routes() []flume.Route { return m.routes }

func (m *multiplexing) Select(_ context.Context, events []flume.Event, choose func(event, route int)) error {
	for i := range events {
		choose(i, m.routeOf(&events[i]))
	}
	return nil
}

func (m *multiplexing) routeOf(e *flume.Event) int {
	value, present := e.Headers.Get(m.header)
	if len(m.values) <= fewValues {
		if i := slices.Index(m.values, value); i >= 0 {
			return i + 1
		}
	} else if i, found := slices.BinarySearch(m.values, value); found {
		return i + 1
	}
	if present {
		return m.unmapped
	}
	return 0
}
