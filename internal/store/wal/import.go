package wal

import (
	"errors"
	"iter"
	"path/filepath"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// Import adds batches to a log that is not open, in segments of their own that
// bear origin. It syncs each batch, and gives up at the first error.
func Import(dirs []string, limits Limits, origin Origin, batches iter.Seq2[*flume.Batch, error]) error {
	existing, err := listSegments(osFS{}, dirs)
	if err != nil {
		return err
	}
	out := &appender{fs: osFS{}, dirs: dirs, origin: origin}
	for _, s := range existing {
		out.number = max(out.number, s.number)
	}
	for batch, readErr := range batches {
		if err = readErr; err == nil {
			err = importBatch(out, batch, limits)
			batch.Release()
		}
		if err != nil {
			break
		}
	}
	if out.segment != nil {
		err = errors.Join(err, out.close(err != nil))
	}
	return err
}

func importBatch(out *appender, batch *flume.Batch, limits Limits) error {
	if _, err := dirWithSpace(out.fs, out.dirs, 0, limits.MinFreeSpace+diskBytes(queue.SizeOf(batch.Events))); err != nil {
		return err
	}
	for puts := []put{{batch: batch, putAt: time.Now().UnixMilli()}}; puts[0].stored < len(batch.Events); {
		records, err := out.store(puts, limits, maxStep)
		if err == nil && out.full {
			err = out.close(false)
		}
		if err != nil {
			return err
		}
		for _, r := range records {
			r.put.stored += r.size.Events
		}
	}
	return nil
}

// Discard undoes an Import that did not finish.
func Discard(dirs []string, origin Origin) error {
	fs := osFS{}
	segments, err := listSegments(fs, dirs)
	for _, s := range segments {
		if s.origin == origin {
			err = errors.Join(err, fs.Remove(s.path), fs.SyncDir(filepath.Dir(s.path)))
		}
	}
	return err
}
