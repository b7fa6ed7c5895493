package spooldir

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
)

// newFramer takes a sample for one file in the folder.
func newFramer(o options, env *flume.Env, java *jvm.Host) (flume.Framer, error) {
	folder, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, flume.Invalidf("spoolDir", "%w", err)
	}
	deserializer, err := newDeserializer(o, env, java)
	if err != nil {
		return nil, &flume.KeyError{Key: "deserializer", Err: err}
	}
	return func(ctx context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
		path := cmp.Or(sample.As, filepath.Base(sample.Name))
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		content, err := openSnapshot(sample.File)
		if err != nil {
			return err
		}
		defer content.close()
		ctx, stopReading := context.WithCancel(ctx)
		defer stopReading()
		events, err := deserializer.open(ctx, content, position{})
		if err != nil {
			return err
		}
		return o.putAll(events, o.headers(path, events.headers()), put)
	}, nil
}

func (o *options) putAll(events decoder, headers flume.Headers, put func(*flume.Batch) error) error {
	for {
		batch := flume.NewBatch(0)
		_, stop := o.fill(batch, headers, events)
		if err := put(batch); err != nil || errors.Is(stop, io.EOF) {
			return err
		}
		if stop != nil {
			return stop
		}
	}
}
