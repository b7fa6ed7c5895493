package flumetest_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

var errBad = errors.New("bad event")

// store is what a sink and an encoder share: they copy events to a destination, and reject empty ones.
func store(f *flaw, events []flume.Event) (stored []flume.Event, err error) {
	var verdicts flume.EventErrors
	for i, e := range flumetest.Clone(events) {
		switch {
		case len(e.Body) == 0 || f.is("rejects everything"):
			verdicts = append(verdicts, flume.EventError{Index: i, Err: errBad, Rejected: true})
			if !f.is("stores what it rejects") {
				continue
			}
		case f.is("drops headers"):
			e.Headers = nil
		case f.is("damages bytes"):
			e.Body = bytes.ToValidUTF8(e.Body, nil)
		case f.is("repeats"):
			stored = append(stored, e)
		case f.is("writes into a body"):
			events[i].Body[0]++
		case f.is("appends to a body"):
			_ = append(events[i].Body, '\n')
		case f.is("writes into headers"):
			events[i].Headers[0].Value = "other"
		case f.is("replaces a body"):
			events[i].Body = nil
		case f.is("gives a verdict out of range"):
			return nil, flume.EventErrors{{Index: len(events), Err: errBad, Rejected: true}}
		case f.is("gives a verdict without an error"):
			return nil, flume.EventErrors{{Rejected: true}}
		case f.is("fails"):
			return nil, errors.New("connection refused")
		case f.is("panics"):
			panic("oops")
		}
		stored = append(stored, e)
	}
	return stored, verdicts.OrNil()
}

var storeFlaws = map[string]string{
	"rejects everything":               "nothing was tested",
	"stores what it rejects":           "repeated or unknown",
	"drops headers":                    "events are missing",
	"damages bytes":                    "events are missing",
	"repeats":                          "repeated or unknown",
	"writes into a body":               "wrote into the headers or the body",
	"appends to a body":                "wrote into the headers or the body",
	"writes into headers":              "wrote into the headers or the body",
	"replaces a body":                  "changed the slice",
	"gives a verdict out of range":     "a verdict is on event",
	"gives a verdict without an error": "has no error",
	"fails":                            "connection refused",
	"panics":                           "panicked: oops",
}

type sink struct {
	*flaw
	destination, buffer []flume.Event
}

func (s *sink) Batching() flume.Batching {
	if s.is("has no batch size") {
		return flume.Batching{}
	}
	return flume.Batching{Size: 4}
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	stored, err := store(s.flaw, events)
	switch {
	case ctx.Err() != nil && s.is("hides an ended context"):
		return nil
	case ctx.Err() != nil:
		s.destination = append(s.destination, stored[0])
		return ctx.Err()
	case s.is("flushes only in Close"):
		s.buffer = append(s.buffer, stored...)
	case s.is("keeps events"):
		s.destination = append(s.destination, events...)
	case s.is("writes again in Close"):
		s.buffer = append(s.buffer, stored...)
		fallthrough
	default:
		s.destination = append(s.destination, stored...)
	}
	return err
}

func (s *sink) Close(ctx context.Context) error {
	s.destination = append(s.destination, s.buffer...)
	return s.flaw.Close(ctx)
}

func TestTheSinkSuiteFindsEachFlaw(t *testing.T) {
	expectFailures(t, func(t testing.TB, f *flaw) {
		s := &sink{flaw: f}
		spec := define(f, flume.Info{Name: "sink"}, func(*flume.Env) flume.Sink { return s })
		flumetest.TestSink(t, flumetest.NewRig(t, ""), spec, flumetest.Samples("host", "a"), func() []flume.Event { return s.destination })
	}, lifecycleFlaws, storeFlaws, map[string]string{
		"has no batch size":      "Batching has a size of 0",
		"hides an ended context": "after Write: 4 of 20 events are missing",
		"flushes only in Close":  "after Write: 1 of 1 events are missing",
		"keeps events":           "#####",
		"writes again in Close":  "after Close",
	})
}
