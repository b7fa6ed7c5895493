// Package selector holds the ways to choose an event's channels.
package selector

import (
	"slices"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/event"
)

// Replicating is the default selector.
var Replicating = components.Define(components.Info{
	Name:    "replicating",
	Aliases: []string{"org.apache.flume.channel.ReplicatingChannelSelector"},
	Help:    "Puts every event into all of the source's channels. It is the default.",
}, func(o replicatingOptions, env *components.Env) (components.Selector, error) {
	optional := known(env, "optional", o.Optional, env.Config.Warnf)
	required := slices.DeleteFunc(slices.Clone(env.Channels), func(name string) bool { return slices.Contains(optional, name) })
	return replicating{Required: required, Optional: optional}, nil
})

type replicatingOptions struct {
	Optional []string `key:"optional" help:"Channels that lose their copy when they are full, and so never hold up the source."`
}

type replicating components.Route

func (r replicating) Routes() []components.Route { return []components.Route{components.Route(r)} }
func (replicating) Select(*event.Event) int      { return 0 }

// known returns those of names that are channels of the source, and reports the others.
func known(env *components.Env, key string, names []string, report func(key, format string, args ...any)) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		unknown := !slices.Contains(env.Channels, name)
		if unknown {
			report(key, "%s is not one of this source's channels%s", name, config.DidYouMean(name, env.Channels))
		}
		return unknown
	})
}
