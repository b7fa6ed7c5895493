package flumetest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

type encoder struct {
	*flaw
	w          io.Writer
	held       []flume.Event
	recordType string
}

func lengthClass(e *flume.Event) string {
	if len(e.Body) > 10 {
		return "long"
	}
	return "short"
}

func (c *encoder) write(events []flume.Event) error {
	for _, e := range events {
		if err := json.NewEncoder(c.w).Encode(e); err != nil {
			return err
		}
	}
	return nil
}

func (c *encoder) Encode(events []flume.Event) error {
	c.enter()
	for _, e := range events {
		if c.recordType != "" && c.recordType != lengthClass(&e) {
			return errors.New("the suite mixed two types of record")
		}
		c.recordType = lengthClass(&e)
	}
	stored, verdicts := store(c.flaw, events)
	switch c.name {
	case "holds events back":
		c.held, stored = append(c.held, stored...), nil
	case "keeps events":
		c.held = append(c.held, events...)
	case "reorders":
		slices.Reverse(stored)
	}
	switch err := c.write(stored); {
	case err == nil, c.is("hides a failed write"):
		return verdicts
	case c.is("rejects on a failed write"):
		all := flume.Verdicts(err, 0, len(events))
		for i := range all {
			all[i].Rejected = true
		}
		return all
	default:
		return err
	}
}

func (c *encoder) Close() error {
	switch c.name {
	case "leaks a goroutine":
		c.leak()
	case "cannot close":
		return errors.New("bad descriptor")
	}
	return c.write(c.held)
}

func TestTheSerializerSuiteFindsEachFlaw(t *testing.T) {
	expectFailures(t, func(t testing.TB, f *flaw) {
		spec := define(f, flume.Info{Name: "json"}, func(*flume.Env) flume.Serializer {
			if f.is("has no encoder") {
				return flume.Serializer{}
			}
			return flume.Serializer{
				NewEncoder: func(w io.Writer) (flume.Encoder, error) { return &encoder{flaw: f, w: w}, nil },
				RecordType: lengthClass,
			}
		})
		flumetest.TestSerializer(t, flumetest.NewRig(t, ""), spec, flumetest.Samples("host", "a"), func(file []byte) (events []flume.Event) {
			for line := range bytes.Lines(file) {
				var e flume.Event
				if err := json.Unmarshal(line, &e); err != nil {
					t.Fatalf("%v", err)
				}
				events = append(events, e)
			}
			return events
		})
	}, storeFlaws, map[string]string{
		"has no encoder":                 "neither a component nor an error",
		"holds events back":              "after Encode: 1 of 1 events are missing",
		"keeps events":                   "#####",
		"reorders":                       "out of order",
		"hides a failed write":           "hid a failed write",
		"rejects on a failed write":      "rejected events for a failed write",
		"is not safe for concurrent use": "in several goroutines panicked",
		"leaks a goroutine":              "Close left a goroutine",
		"cannot close":                   "bad descriptor",
	})
}

func TestARigHasATextSerializer(t *testing.T) {
	type options struct {
		Format flume.Config `key:"serializer" default:"text"`
	}
	serializer := flumetest.Build(t, flumetest.NewRig(t, ""), flume.Define(flume.Info{}, func(o options, env *flume.Env) (flume.Serializer, error) {
		serializer, _ := env.Serializer(o.Format)
		return serializer, nil
	}))
	var file bytes.Buffer
	text, err := serializer.NewEncoder(&file)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(text.Encode([]flume.Event{flumetest.Event("a", "k", "v"), flumetest.Event("b")}), text.Close()); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, []string{file.String()}, "a\nb\n")
}
