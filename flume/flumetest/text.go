package flumetest

import (
	"fmt"
	"io"

	"flume-agent/flume"
)

// plainText stands in for the built-in text serializer, which another module cannot import.
var plainText = flume.Define(flume.Info{Name: "text"}, func(struct{}, *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: func(w io.Writer) (flume.Encoder, error) { return lineEncoder{w}, nil }}, nil
})

type lineEncoder struct{ w io.Writer }

func (l lineEncoder) Encode(events []flume.Event) error {
	for _, e := range events {
		if _, err := fmt.Fprintf(l.w, "%s\n", e.Body); err != nil {
			return err
		}
	}
	return nil
}

func (lineEncoder) Close() error { return nil }
