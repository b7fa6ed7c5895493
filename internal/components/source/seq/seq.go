// Package seq is the source that counts.
package seq

import (
	"context"
	"strconv"

	"flume-agent/flume"
)

// Spec is the seq source.
var Spec = flume.Define(flume.Info{
	Name:    "seq",
	Aliases: []string{"org.apache.flume.source.SequenceGeneratorSource"},
	Help:    "Makes events whose bodies count up from 0, as fast as its channels take them.",
}, func(o options, _ *flume.Env) (flume.Source, error) { return &source{options: o}, nil })

type options struct {
	BatchSize   int `key:"batchSize" default:"1" min:"1" max:"1000000" help:"The events in one put."`
	TotalEvents int `key:"totalEvents" default:"9223372036854775807" help:"How many events to make."`

	BackoffIncrement flume.NoEffect `key:"backoffSleepIncrement" help:"The source never waits, and finishes after totalEvents."`
	MaxBackoff       flume.NoEffect `key:"maxBackoffSleep" help:"The source never waits, and finishes after totalEvents."`
}

type source struct {
	flume.Stateless
	options
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	var digits [20]byte
	for next := 0; next < s.TotalEvents && ctx.Err() == nil; {
		n := min(s.BatchSize, s.TotalEvents-next)
		batch := flume.NewBatch(n)
		batch.Singly = s.BatchSize == 1
		for i := range n {
			batch.Add(nil, batch.Copy(strconv.AppendInt(digits[:0], int64(next+i), 10)))
		}
		next += n
		if _, err := out.Put(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
