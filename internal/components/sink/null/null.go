// Package null is the sink that discards.
package null

import (
	"context"

	"flume-agent/flume"
)

// Spec is the null sink.
var Spec = flume.Define(flume.Info{
	Name:    "null",
	Aliases: []string{"org.apache.flume.sink.NullSink"},
	Help:    "Discards events.",
}, func(o options, _ *flume.Env) (flume.Sink, error) { return sink{size: o.BatchSize}, nil })

type options struct {
	BatchSize int            `key:"batchSize" default:"100" min:"1" help:"The most events in one take."`
	LogEvery  flume.NoEffect `key:"logEveryNEvents" help:"EventDrainSuccessCount counts the events."`
}

type sink struct {
	flume.Stateless
	size int
}

func (sink) Write(context.Context, []flume.Event) error { return nil }
func (s sink) Batching() flume.Batching                 { return flume.Batching{Size: s.size} }
