package rolling

import (
	"errors"
	"io/fs"

	"flume-agent/flume"
)

var errPanicked = errors.New("the write ended in a panic")

// writeBucket writes the bucket's share of a batch, and leaves the verdicts in the bucket.
func (w *Writer) writeBucket(b *bucket) {
	returned := false
	defer func() {
		if !returned {
			b.failed = flume.Verdicts(errPanicked, 0, len(b.events))
		}
		if b.surplus || !returned {
			w.roll(b)
		}
	}()
	b.failed = w.deliver(b)
	returned = true
}

// deliver writes through as many files as it takes. Once, it replaces a file that turns out to be deleted or truncated.
func (w *Writer) deliver(b *bucket) (failed flume.EventErrors) {
	replaced := false
	for start := 0; start < len(b.events); {
		if b.file == nil {
			b.file = &file{writer: w, nextName: b.nextName}
		}
		end := start + w.config.Limits.fit(b.file, b.events[start:])
		refused, err := w.append(b, b.events[start:end])
		switch {
		case err == nil:
			failed = append(failed, flume.Verdicts(refused, start, end)...)
			start = end
		case isLoss(err) && !replaced:
			replaced = true
		default:
			return append(failed, flume.Verdicts(err, start, len(b.events))...)
		}
	}
	return failed
}

// append adds events to the bucket's file, and rolls it if it is then full or has failed.
func (w *Writer) append(b *bucket, events []flume.Event) (refused flume.EventErrors, err error) {
	f := b.file
	refused, err = f.append(events)
	if err == nil && f.out != nil && !w.config.Limits.full(f.events, f.bodyBytes) {
		return refused, nil
	}
	// After a failure the retry gets a new file, since this one's state is unknown.
	w.roll(b)
	if err != nil && f.loss != nil {
		err = &fs.PathError{Op: "write", Path: f.entry.Name.InUse, Err: f.loss}
	}
	return refused, err
}

// roll ends the bucket's file, if it has one. The next write starts another.
func (w *Writer) roll(b *bucket) {
	if f := b.file; f != nil {
		b.file = nil
		f.end()
	}
}

func (w *Writer) rollAll(buckets []*bucket) {
	inParallel(buckets, w.config.Limits.Threads, w.env.Crash, w.roll)
}
