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
	flume.Backoff
}

type source struct {
	flume.Stateless
	options
	next int
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	return flume.Poll(ctx, s.Backoff, func() (bool, error) { return s.poll(ctx, out) })
}

func (s *source) poll(ctx context.Context, out flume.Output) (bool, error) {
	n := min(s.BatchSize, s.TotalEvents-s.next)
	if n == 0 {
		return false, nil
	}
	batch := flume.NewBatch(n)
	var digits [20]byte
	for i := range n {
		batch.Add(nil, batch.Copy(strconv.AppendInt(digits[:0], int64(s.next+i), 10)))
	}
	s.next += n
	_, err := out.Put(ctx, batch)
	return true, err
}
