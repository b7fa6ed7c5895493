// Package selector holds the ways to choose an event's channels.
package selector

import (
	"context"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/format/spelling"
)

// Replicating is the default selector.
var Replicating = flume.Define(flume.Info{
	Name:    "replicating",
	Aliases: []string{"org.apache.flume.channel.ReplicatingChannelSelector"},
	Help:    "Puts every event into all of the source's channels. It is the default.",
}, func(o replicatingOptions, env *flume.Env) (flume.Selector, error) {
	optional := known(env, "optional", o.Optional, env.Config.Warnf)
	required := slices.DeleteFunc(slices.Clone(env.Channels), func(name string) bool { return slices.Contains(optional, name) })
	return replicating{route: flume.Route{Required: required, Optional: optional}}, nil
})

type replicatingOptions struct {
	Optional []string `key:"optional" help:"Channels that lose their copy when they are full, and so never hold up the source."`
}

type replicating struct {
	flume.Stateless
	route flume.Route
}

func (r replicating) Routes() []flume.Route { return []flume.Route{r.route} }

func (replicating) Select(_ context.Context, events []flume.Event, choose func(event, route int)) error {
	for i := range events {
		choose(i, 0)
	}
	return nil
}

// known returns those of names that are channels of the source, and reports the others.
func known(env *flume.Env, key string, names []string, report func(key, format string, args ...any)) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		unknown := !slices.Contains(env.Channels, name)
		if unknown {
			report(key, "%s is not one of this source's channels%s", name, spelling.DidYouMean(name, env.Channels))
		}
		return unknown
	})
}
