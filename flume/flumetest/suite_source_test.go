package flumetest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

// numbers is a source's input, the numbers below end, and its saved position.
type numbers struct {
	end   atomic.Int64
	saved int64
}

func (n *numbers) feed() (bodies []string) {
	end := n.end.Add(3)
	for i := end - 3; i < end; i++ {
		bodies = append(bodies, fmt.Sprint(i))
	}
	return bodies
}

type source struct {
	*flaw
	input   *numbers
	env     *flume.Env
	opening context.Context
	next    int64
	ledger  flume.Ledger[int64]
	scratch []byte
}

func (s *source) Open(ctx context.Context) error {
	s.next, s.opening = s.input.saved, ctx
	if before, ok := s.env.Predecessor.(*source); ok && !s.is("ignores its predecessor") {
		oldest := before.ledger.Oldest()
		if oldest == nil || oldest.Err() == nil || s.is("ignores failed receipts") {
			s.next, s.ledger = before.next, before.ledger
		}
	}
	return s.flaw.Open(ctx)
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	switch s.name {
	case "ignores its context":
		defer func() { <-s.testEnded }()
	case "keeps the context of Open":
		ctx = s.opening
	case "fails":
		return errors.New("connection refused")
	}
	return flume.Poll(ctx, flume.Backoff{Increment: 1e8, Max: 1e8}, func() (bool, error) { return s.poll(ctx, out) })
}

func (s *source) poll(ctx context.Context, out flume.Output) (bool, error) {
	if s.next >= s.input.end.Load() {
		return false, nil
	}
	e := flumetest.Event(fmt.Sprint(s.next))
	batch := flumetest.Batch(e)
	switch s.name {
	case "skips":
		s.next++
	case "repeats":
		batch.Add(nil, e.Body)
	case "sets a key twice":
		batch.Events[0].Headers = flume.Headers{{Key: "k"}, {Key: "k"}}
	case "reuses a buffer", "offers a buffer that it reuses":
		s.scratch = append(s.scratch[:0], e.Body...)
		batch.Events[0].Body = s.scratch
	case "releases what it put":
		defer batch.Release()
	}
	if strings.HasPrefix(s.name, "offers") {
		s.next++
		return true, out.Offer(ctx, batch, flume.Append)
	}
	receipt, err := out.Put(ctx, batch)
	if err == nil || s.is("goes past a failed put") {
		s.next++
		s.ledger.Add(receipt, s.next)
	}
	return true, err
}

func (s *source) Close(ctx context.Context) error {
	if safe, moved := s.ledger.Advance(); moved && !s.is("never saves") {
		s.input.saved = safe
	}
	if s.is("saves what is not safe") {
		s.input.saved = s.next
	}
	return s.flaw.Close(ctx)
}

func sourceSuite(replayable bool) func(testing.TB, *flaw) {
	return func(t testing.TB, f *flaw) {
		var input numbers
		spec := define(f, flume.Info{Name: "numbers", Replayable: replayable}, func(env *flume.Env) flume.Source {
			return &source{flaw: f, input: &input, env: env}
		})
		flumetest.TestSource(t, flumetest.NewRig(t, ""), spec, input.feed)
	}
}

func TestTheSourceSuiteFindsEachFlawOfAStream(t *testing.T) {
	expectFailures(t, sourceSuite(false), lifecycleFlaws, map[string]string{
		"ignores its context":       "Run, whose context has ended, did not return",
		"keeps the context of Open": "3 of 3 events are missing",
		"fails":                     "Run failed: connection refused",
		"skips":                     "1 of 3 events are missing",
		"repeats":                   "3 events are repeated",
		"sets a key twice":          `the header "k" twice`,
		"reuses a buffer":           "events changed after they were put",
		"releases what it put":      "events changed after they were put",

		"offers a buffer that it reuses": "events changed after they were put",
		// These two are no flaws in a stream.
		"offers":      "",
		"never saves": "",
	})
}

func TestTheSourceSuiteFindsEachFlawOfAReplayableSource(t *testing.T) {
	expectFailures(t, sourceSuite(true), map[string]string{
		"saves what is not safe":  "after a restart with events that were not safe: 3 of 3 events are missing",
		"ignores its predecessor": "after a reload with open receipts: 3 events are repeated",
		"never saves":             "after a restart with all events safe: 6 events are repeated",
		"ignores failed receipts": "after a reload that closed the channel: 3 of 3 events are missing",
		"goes past a failed put":  "after a reload during a wait for room: 1 of 3 events are missing",
	})
}
