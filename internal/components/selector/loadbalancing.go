package selector

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

	"flume-agent/flume"
	"flume-agent/internal/net/balance"
)

// LoadBalancing spreads events over channels.
var LoadBalancing = flume.Define(flume.Info{
	Name:    "load_balancing",
	Aliases: []string{"org.apache.flume.channel.LoadBalancingChannelSelector"},
	Help:    "Puts each event into one of the source's channels.",
}, func(o loadBalancingOptions, env *flume.Env) (flume.Selector, error) {
	s := &loadBalancing{random: o.Policy == balance.Random}
	for _, name := range env.Channels {
		s.routes = append(s.routes, flume.Route{Required: []string{name}})
	}
	return s, nil
})

type loadBalancingOptions struct {
	Policy balance.Policy `key:"policy" default:"round_robin" help:"The order of the channels: round_robin or random."`
}

type loadBalancing struct {
	flume.Stateless
	routes []flume.Route
	random bool
	turns  atomic.Uint64
}

func (s *loadBalancing) Routes() []flume.Route { return s.routes }

func (s *loadBalancing) Select(_ context.Context, events []flume.Event, choose func(event, route int)) error {
	for i := range events {
		choose(i, s.nextRoute())
	}
	return nil
}

func (s *loadBalancing) nextRoute() int {
	if s.random {
		return rand.IntN(len(s.routes))
	}
	return int((s.turns.Add(1) - 1) % uint64(len(s.routes)))
}
