package once

import (
	"context"
	"fmt"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// collector is a receiver in front of a file channel.
type collector struct {
	*Receiver
	t   testing.TB
	rig *flumetest.Rig
	out flumetest.Output
}

func newCollector(t testing.TB) *collector {
	c := &collector{t: t, out: flumetest.Output{Cursors: &flumetest.Cursors{Keep: true}}}
	c.open(nil)
	return c
}

// open starts another instance. Without a predecessor that is as after a crash.
func (c *collector) open(predecessor *Receiver) {
	c.rig = flumetest.NewRig(c.t, "")
	c.rig.Cursors = c.out.Cursors
	c.Receiver = Open(c.rig.Env, predecessor)
}

// stamp takes the bounds of spans in pairs.
func stamp(series, lowMark uint64, bounds ...uint64) Stamp {
	s := Stamp{series: series, lowMark: lowMark}
	for i := 0; i < len(bounds); i += 2 {
		s.spans = append(s.spans, span{bounds[i], bounds[i+1]})
	}
	return s
}

func name(series, number uint64) string { return fmt.Sprint(series, ":", number) }

// batchOf returns the stamp's events, each with its name for a body.
func batchOf(s Stamp) *flume.Batch {
	batch := flume.NewBatch(s.Len())
	for _, x := range s.spans {
		for n := x.from; n < x.to; n++ {
			batch.Add(nil, []byte(name(s.series, n)))
		}
	}
	return batch
}

func (c *collector) offer(s Stamp) error {
	return c.Offer(c.t.Context(), &c.out, batchOf(s), flume.AppendBatch, s)
}

func (c *collector) send(stamps ...Stamp) {
	c.t.Helper()
	for _, s := range stamps {
		expect.NoError(c.t, c.offer(s))
	}
}

func (c *collector) expect(names ...string) {
	c.t.Helper()
	expect.Equal(c.t, flumetest.Bodies(c.out.Events()), names...)
}

// takes sends a call, and returns how many of its events went into the channel.
func (c *collector) takes(s Stamp) int {
	c.t.Helper()
	before := c.repeats.Load()
	c.send(s)
	return s.Len() - int(c.repeats.Load()-before)
}

// slowCall is a call whose offer waits for the test. It needs synctest.
type slowCall struct {
	flume.Output
	// batch is set once the call is offered.
	batch           *flume.Batch
	outcome, result chan error
}

func (c *collector) start(s Stamp) *slowCall {
	call, r := &slowCall{Output: &c.out, outcome: make(chan error), result: make(chan error, 1)}, c.Receiver
	go func() { call.result <- r.Offer(c.t.Context(), call, batchOf(s), flume.AppendBatch, s) }()
	return call
}

func (s *slowCall) Offer(_ context.Context, batch *flume.Batch, _ flume.Call) error {
	s.batch = batch
	return <-s.outcome
}

// store puts the call's batch in the channel.
func (s *slowCall) store() { _, _ = s.Put(context.Background(), s.batch) }

// end has the offer return err, and stores the batch if that is nil.
func (s *slowCall) end(err error) error {
	if err == nil {
		s.store()
	}
	s.outcome <- err
	return <-s.result
}
