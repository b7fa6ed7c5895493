package otlp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/otlp"
)

// newFramer reads a sample of requests in JSON, one after the other, as the Collector's file exporter writes them.
func newFramer(o options, env *flume.Env) (flume.Framer, error) {
	logs := protocol{limits: o.Limits, env: env}
	return func(_ context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
		text, err := os.ReadFile(sample.File)
		if err != nil {
			return err
		}
		requests := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte(jsontext.ByteOrderMark))))
		for n := 1; ; n++ {
			var request json.RawMessage
			if err := requests.Decode(&request); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("request %d is not JSON; the sample for an otlp source is requests in OTLP's JSON", n)
			}
			batch := flume.NewBatch(0)
			if _, err := logs.addEvents(batch, request, otlp.JSON, func(int) error { return nil }); err != nil {
				return fmt.Errorf("request %d: %w", n, err)
			}
			if err := logs.sieve(batch, put); err != nil {
				return err
			}
		}
	}, nil
}
