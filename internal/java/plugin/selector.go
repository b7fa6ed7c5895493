package plugin

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

type selector struct{ *serial }

func newSelector(p plugin, env *flume.Env) flume.Selector { return selector{newSerial(p, env)} }

// Routes has each channel twice, first as required and then as optional. An event gets one route for each of its channels.
func (s selector) Routes() (routes []flume.Route) {
	for _, name := range s.Channels {
		routes = append(routes, flume.Route{Required: []string{name}}, flume.Route{Optional: []string{name}})
	}
	return routes
}

func (s selector) Select(ctx context.Context, events []flume.Event, choose func(event, route int)) error {
	reply, err := s.call(ctx, func(m *jvm.Message) { m.Events(events) })
	if err != nil {
		return err
	}
	defer reply.Memory.Release()
	for reply.Len() > 0 {
		choose(reply.Int(), reply.Int())
	}
	return reply.Err()
}
