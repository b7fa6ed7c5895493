// Package stress is the source that makes load.
package stress

import (
	"bytes"
	"context"
	"math"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// Spec is the stress source.
var Spec = flume.Define(flume.Info{
	Name:    "stress",
	Aliases: []string{"org.apache.flume.source.StressSource"},
	Help:    "Makes events of one size, with no headers, for load tests.",
}, func(o options, _ *flume.Env) (flume.Source, error) {
	s := &source{options: o, left: math.MaxInt}
	for _, limit := range []int{o.MaxTotal, o.MaxSuccessful} {
		if limit >= 0 {
			s.left = min(s.left, limit)
		}
	}
	return s, nil
})

type options struct {
	Size          int `key:"size" default:"500" max:"16777216" unit:"bytes" help:"The size of each body."`
	BatchSize     int `key:"batchSize" default:"1" min:"1" max:"1000000" help:"The events in one put."`
	MaxTotal      int `key:"maxTotalEvents" default:"-1" min:"-1" help:"How many events to make; -1 for no end."`
	MaxSuccessful int `key:"maxSuccessfulEvents" default:"-1" min:"-1" help:"The same as maxTotalEvents, since a full channel makes this source wait."`
	PerSecond     int `key:"maxEventsPerSecond" default:"0" min:"-1" help:"The rate; 0 for as fast as the channels allow."`
	flume.Backoff
}

type source struct {
	flume.Stateless
	options
	body []byte
	left int
	// due is when the rate allows the next batch.
	due time.Time
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	return flume.Poll(ctx, s.Backoff, func() (bool, error) { return s.poll(ctx, out) })
}

func (s *source) poll(ctx context.Context, out flume.Output) (bool, error) {
	n := min(s.BatchSize, s.left)
	if n == 0 {
		return false, nil
	}
	if !s.awaitTurn(ctx, n) {
		return false, nil
	}
	if s.body == nil {
		s.body = bytes.Repeat([]byte{math.MaxInt8}, s.Size)
	}
	batch := flume.NewBatch(n)
	batch.Singly = s.BatchSize == 1
	for range n {
		batch.Add(nil, s.body)
	}
	s.left -= n
	_, err := out.Put(ctx, batch)
	return true, err
}

func (s *source) awaitTurn(ctx context.Context, events int) bool {
	if s.PerSecond <= 0 {
		return true
	}
	// Time lost to a coarse timer is made up for; time lost to a full channel is not.
	if now := time.Now(); now.Sub(s.due) > 100*time.Millisecond {
		s.due = now
	}
	if !routine.Sleep(ctx, time.Until(s.due)) {
		return false
	}
	s.due = s.due.Add(time.Duration(events) * time.Second / time.Duration(s.PerSecond))
	return true
}
