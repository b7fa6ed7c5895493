package spooldir

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"flume-agent/flume"
)

// batchBytes ends a batch of large events early.
const batchBytes = 1 << 20

// readQueued reads file after file. Only the failure of a put is its error: a file's troubles are its own.
func (s *spool) readQueued(ctx context.Context, out flume.Output) error {
	for ctx.Err() == nil {
		f, content := s.begin()
		switch {
		case f == nil:
			select {
			case <-ctx.Done():
			case <-s.queued:
			}
		case content != nil:
			if err := s.read(ctx, f, content, out); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
	return nil
}

// read puts the rest of a file, and closes content.
func (s *spool) read(ctx context.Context, f *file, content *snapshot, out flume.Output) error {
	defer content.close()
	var cause error
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	defer func() {
		if ctx.Err() != nil && errors.As(cause, new(pluginError)) {
			cause = nil // The stop is what interrupted the plugin.
		}
		s.end(f, cause)
	}()
	events, cause := s.deserializer.open(reading, content, f.read)
	if cause != nil {
		return nil
	}
	headers := s.headers(content.path, events.headers())
	for cause == nil {
		batch := flume.NewBatch(int(min(int64(s.BatchSize), content.Size+1, batchBytes/64)))
		after, stop := s.fill(batch, headers, events)
		if len(batch.Events) == 0 {
			batch.Release()
		} else if goOn, err := s.put(ctx, f, batch, after, out); !goOn {
			return err
		}
		cause = stop
	}
	return nil
}

// put passes on the events of f up to after, and reports whether to go on.
func (s *spool) put(ctx context.Context, f *file, batch *flume.Batch, after position, out flume.Output) (bool, error) {
	if s.env.Cursors.Kept() {
		batch.Cursor = s.cursorAt(f, after).encode()
	}
	receipt, err := out.Put(ctx, batch)
	return err == nil && s.delivered(f, receipt, after), err
}

// fill adds events to batch, and returns the position after them and what, if anything, ends the file there.
func (o *options) fill(batch *flume.Batch, headers flume.Headers, events decoder) (after position, stop error) {
	for size := 0; len(batch.Events) < o.BatchSize && size < batchBytes; {
		e, err := events.next(batch)
		if err != nil {
			return after, err
		}
		if len(e.Headers) == 0 {
			e.Headers = headers
		} else {
			for _, h := range headers {
				batch.SetHeader(&e, h.Key, h.Value)
			}
		}
		batch.Add(e.Headers, e.Body)
		size, after = size+len(e.Body), events.position()
	}
	return after, nil
}

func (o *options) headers(path string, headers flume.Headers) flume.Headers {
	set := func(key, value string) {
		headers = slices.DeleteFunc(headers, func(h flume.Header) bool { return h.Key == key })
		headers = append(headers, flume.Header{Key: key, Value: value})
	}
	if o.FileHeader {
		set(o.FileHeaderKey, path)
	}
	if o.NameHeader {
		set(o.NameHeaderKey, filepath.Base(path))
	}
	return headers
}
