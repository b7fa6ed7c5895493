// Package null is the sink that discards.
package null

import (
	"context"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/event"
)

// Spec is the null sink.
var Spec = components.Define(components.Info{
	Name:    "null",
	Aliases: []string{"org.apache.flume.sink.NullSink"},
	Help:    "Discards events.",
}, func(o options, _ *components.Env) (components.Sink, error) { return sink{size: o.BatchSize}, nil })

type options struct {
	BatchSize int             `key:"batchSize" default:"100" min:"1" help:"The most events in one take."`
	LogEvery  config.NoEffect `key:"logEveryNEvents" help:"EventDrainSuccessCount counts the events."`
}

type sink struct {
	components.Stateless
	size int
}

func (sink) Write(context.Context, []event.Event) error { return nil }
func (s sink) Batching() components.Batching            { return components.Batching{Size: s.size} }
