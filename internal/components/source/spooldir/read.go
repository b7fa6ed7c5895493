package spooldir

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// batchBytes ends a batch of large events early.
const batchBytes = 1 << 20

// take reads a file, unless it has changed since the scan or a writer has it open.
// Only the failure of a put is its error: a file's troubles are its own.
func (s *scanner) take(ctx context.Context, c candidate, out flume.Output) error {
	content, err := openSnapshot(s.path(c.name))
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			delete(s.waiting, c.name)
			s.unopened(c, err)
		}
		return nil
	}
	defer content.close()
	if content.version != c.version {
		return nil // The next scan sees whether it has been quiet.
	}
	delete(s.waiting, c.name)
	if s.isBeingWritten(content.file) {
		if !s.written[c.name] {
			s.written[c.name] = true
			s.log.Info("waiting for a writer to close a file", zap.String("file", content.path))
		}
		return nil
	}
	delete(s.written, c.name)
	return s.read(ctx, c.name, content, out)
}

// read puts the rest of a file.
func (s *spool) read(ctx context.Context, name string, content *snapshot, out flume.Output) error {
	f := s.begin(name, content)
	var cause error
	defer func() { s.end(f, cause) }()
	events, cause := s.deserializer.open(content, f.read)
	if cause != nil {
		return nil
	}
	headers := s.headers(content.path, events.headers())
	for cause == nil {
		batch := flume.NewBatch(int(min(int64(s.BatchSize), content.Size+1, batchBytes/64)))
		after, stop := s.fill(batch, headers, events)
		if len(batch.Events) == 0 {
			batch.Release()
		} else if receipt, err := out.Put(ctx, batch); err != nil || !s.delivered(f, receipt, after) {
			return err
		}
		cause = stop
	}
	return nil
}

// fill adds events to batch, and returns the position after them and what, if anything, ends the file there.
func (s *spool) fill(batch *flume.Batch, headers flume.Headers, events decoder) (after position, stop error) {
	for size := 0; len(batch.Events) < s.BatchSize && size < batchBytes; {
		body, err := events.next(batch)
		if err != nil {
			return after, err
		}
		batch.Add(headers, body)
		size, after = size+len(body), events.position()
	}
	return after, nil
}

func (s *spool) headers(path string, headers flume.Headers) flume.Headers {
	set := func(key, value string) {
		headers = slices.DeleteFunc(headers, func(h flume.Header) bool { return h.Key == key })
		headers = append(headers, flume.Header{Key: key, Value: value})
	}
	if s.FileHeader {
		set(s.FileHeaderKey, path)
	}
	if s.NameHeader {
		set(s.NameHeaderKey, filepath.Base(path))
	}
	return headers
}
