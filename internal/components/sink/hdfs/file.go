package hdfs

import (
	"errors"
	"io/fs"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

// file is a bucket's open file.
type file struct {
	entry entry
	// out is nil until there is something to write.
	out     dfs.File
	spool   spool
	encoder components.Encoder

	// events and bodyBytes count towards rollCount and rollSize.
	events, bodyBytes int64
	// delivered is the events that were written whole, which a deletion would take.
	delivered       int64
	opened, written time.Time
}

// full reports whether a file with that much in it must be closed.
func (s *settings) full(events, bodyBytes int64) bool {
	return s.RollCount > 0 && events >= s.RollCount || s.RollSize > 0 && bodyBytes >= s.RollSize
}

// deliver writes the bucket's share of a batch, through as many files as it takes.
func (s *sink) deliver(b *bucket) (failed components.EventErrors) {
	replaced := false
	for start := 0; start < len(b.events); {
		if b.file == nil {
			b.file = &file{}
		}
		f, end := b.file, start
		for ; end < len(b.events) && !s.full(f.events, f.bodyBytes); end++ {
			f.events, f.bodyBytes = f.events+1, f.bodyBytes+int64(len(b.events[end].Body))
		}
		refused, err := s.write(b, b.events[start:end])
		if errors.Is(err, dfs.ErrDeleted) && !replaced {
			replaced = true
			continue
		}
		if err != nil {
			return append(failed, components.Verdicts(err, start, len(b.events))...)
		}
		for _, r := range refused {
			f.events, f.bodyBytes = f.events-1, f.bodyBytes-int64(len(b.events[start+r.Index].Body))
		}
		f.delivered = f.events
		failed = append(failed, components.Verdicts(refused, start, end)...)
		if f.out == nil || s.full(f.events, f.bodyBytes) {
			s.roll(b)
		}
		start = end
	}
	return failed
}

// write appends events to the bucket's file in one piece that a reader can decode to its end.
func (s *sink) write(b *bucket, events []event.Event) (refused components.EventErrors, err error) {
	f := b.file
	piece := borrow()
	defer piece.release()
	if refused, err = s.encode(f, events, piece); err != nil {
		s.roll(b)
		return nil, err
	}
	if len(refused) == len(events) {
		return refused, nil
	}
	if f.out == nil {
		if err := s.create(f, b.stem); err != nil {
			s.counters.ConnectionFailed.Add(1)
			b.file = nil
			return nil, err
		}
	}
	f.entry.Start, f.entry.End = f.entry.End, f.entry.End+int64(len(piece.data))
	if err = s.journal.update(f.entry); err == nil {
		err = f.out.Append(piece.data)
	}
	if err != nil {
		return nil, s.abandon(b, err)
	}
	f.written = time.Now()
	s.progress.Add(1)
	return refused, nil
}

func (s *sink) encode(f *file, events []event.Event, piece *buffer) (refused components.EventErrors, err error) {
	f.spool.to = piece
	defer func() { f.spool.to = nil }()
	if s.format.wrap {
		f.spool.to = borrow()
		defer f.spool.to.release()
	}
	if f.encoder == nil {
		if f.encoder, err = s.format.serializer.NewEncoder(&f.spool); err != nil {
			return nil, err
		}
	}
	err = f.encoder.Encode(events)
	refused, partly := errors.AsType[components.EventErrors](err)
	if err != nil && !partly {
		return nil, err
	}
	if s.format.wrap {
		piece.data = s.format.codec.compress(piece.data, f.spool.to.data)
	}
	return refused, nil
}

func (s *sink) create(f *file, stem string) (err error) {
	// Another agent with the same prefix may have picked the same number.
	for tries := 1; f.out == nil; tries++ {
		if f.entry, err = s.journal.claim(s.layout.next(stem)); err != nil {
			return err
		}
		f.out, err = s.fs.Create(f.entry.Name.InUse)
		if errors.Is(err, dfs.ErrMaybeCreated) {
			s.finisher.add(f.entry, 0)
		} else if err != nil {
			s.journal.forget(f.entry)
		}
		if err != nil && (!errors.Is(err, fs.ErrExist) || tries == 100) {
			return err
		}
	}
	f.entry.Owned, f.opened = true, time.Now()
	s.counters.ConnectionCreated.Add(1)
	s.countOpen(1)
	s.log.Debug("opened a file", zap.String("file", f.entry.Name.InUse))
	return nil
}

func (s *sink) countOpen(change int64) {
	s.open.Add(change)
	s.openFiles.Add(change)
}

// closeFile closes f. If something else has deleted it, that is the end of f, and its events are counted as lost.
func (s *sink) closeFile(f *file) error {
	err := f.out.Close()
	s.countOpen(-1)
	if !errors.Is(err, dfs.ErrDeleted) {
		return err
	}
	s.journal.forget(f.entry)
	if f.delivered > 0 {
		s.env.Lose(metrics.Loss{Reason: metrics.Deleted, Events: f.delivered},
			"a file was deleted while it was being written", zap.String("file", f.entry.Name.InUse))
	}
	return err
}

// abandon gives up a file whose last write failed, and returns why that was.
// Those events go to the next file, so they are cut from this one.
func (s *sink) abandon(b *bucket, cause error) error {
	f := b.file
	b.file = nil
	f.entry.End = f.entry.Start
	_ = s.journal.update(f.entry) // If it fails, a crash may repeat those events.
	s.counters.ConnectionFailed.Add(1)
	if err := s.closeFile(f); errors.Is(err, dfs.ErrDeleted) {
		return &fs.PathError{Op: "write", Path: f.entry.Name.InUse, Err: err}
	}
	s.finisher.add(f.entry, 0)
	return cause
}

// roll closes and renames the bucket's file, if it has one. Its events are delivered even if that fails.
func (s *sink) roll(b *bucket) {
	f := b.file
	b.file = nil
	if f == nil || f.out == nil {
		return
	}
	err := s.closeFile(f)
	if err == nil {
		err = s.finisher.rename(s.fs, f.entry)
	}
	switch {
	case err == nil:
		s.counters.ConnectionClosed.Add(1)
	case errors.Is(err, dfs.ErrDeleted):
		s.counters.ConnectionFailed.Add(1)
	case errors.Is(err, fs.ErrNotExist):
		s.counters.ConnectionClosed.Add(1)
		s.journal.forget(f.entry)
		s.log.Info("a file was moved while it was being written, and keeps the name that it was given", zap.String("file", f.entry.Name.InUse))
	default:
		s.counters.ConnectionFailed.Add(1)
		s.log.Warn("cannot close a file yet", zap.String("file", f.entry.Name.InUse), zap.Error(err))
		s.finisher.add(f.entry, 1)
	}
}
