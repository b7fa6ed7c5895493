package rolling

import (
	"errors"
	"io/fs"

	"flume-agent/flume"
)

var errPanicked = errors.New("the write ended in a panic")

// writeBucket writes the bucket's share of a batch, and leaves the verdicts in the bucket.
func (w *Writer) writeBucket(b *bucket) {
	err := errPanicked
	defer func() {
		b.failed = append(b.failed, flume.Verdicts(err, b.settled, len(b.events))...)
		if b.surplus || errors.Is(err, errPanicked) {
			w.roll(b)
		}
	}()
	err = w.deliver(b)
}

// deliver writes through as many files as it takes. Once, it replaces a file that turns
// out to be deleted or truncated. Its error is for the events that it has not settled.
func (w *Writer) deliver(b *bucket) error {
	replaced := false
	for b.settled < len(b.events) {
		if b.file == nil {
			b.file = &file{writer: w, nextName: b.nextName}
		}
		start := b.settled
		end := start + w.config.Limits.fit(b.file, b.events[start:])
		refused, err := w.append(b, b.events[start:end], b.ids.Slice(start, end))
		switch {
		case err == nil:
			b.failed, b.settled = append(b.failed, flume.Verdicts(refused, start, end)...), end
		case isLoss(err) && !replaced:
			replaced = true
		default:
			return err
		}
	}
	return nil
}

// append adds events to the bucket's file, and rolls it if it is then full or has failed.
func (w *Writer) append(b *bucket, events []flume.Event, ids flume.Ranges) (refused flume.EventErrors, err error) {
	f := b.file
	refused, err = f.append(events, ids)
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
