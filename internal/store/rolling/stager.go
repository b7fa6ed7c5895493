package rolling

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/statefile"
)

// stager is the finisher for files that cannot be written where they belong. They are written beside
// the journal, which treats them like any others until they are closed, and are then uploaded.
type stager struct {
	*renamer
	to Destination
}

func (s stager) create(name Name) (entry, dfs.File, error) {
	e, out, err := s.createAs(origin{Name: new(stagedName(s.journal.staging(), name.Number)), Target: s.to.location()})
	stem := strings.TrimPrefix(name.Stem, s.to.Folder) + strconv.FormatInt(name.Number, 10)
	e.preamble = label{s.to, stem, name.Suffix}.text()
	return e, out, err
}

func (s stager) afterWrite(e entry) entry {
	s.uploads.grow(e)
	return s.renamer.afterWrite(e)
}

func (s stager) finish(e entry, out dfs.File) (loss error) {
	defer s.uploads.closed(e)
	return s.renamer.finish(e, out)
}

func (s stager) abandon(e entry, out dfs.File) (loss error) {
	defer s.uploads.closed(e)
	return s.renamer.abandon(e, out)
}

// AwaitRoom comes before each Write, and returns once staging is below its limit. It fails if uploads do.
func (w *Writer) AwaitRoom(ctx context.Context) error {
	s, ok := w.finisher.(stager)
	if !ok || !s.uploads.full() {
		return nil
	}
	w.mu.Lock()
	w.rollLargest(s.uploads.room() / 4 * 3)
	w.mu.Unlock()
	return s.uploads.awaitRoom(ctx)
}

// rollLargest rolls files, from the largest down, until those left hold at most that many bytes.
func (w *Writer) rollLargest(most int64) {
	buckets := slices.SortedFunc(maps.Values(w.sorter.buckets), func(a, b *bucket) int { return cmp.Compare(a.file.entry.End, b.file.entry.End) })
	for ; len(buckets) > 0 && buckets[0].file.entry.End <= most; buckets = buckets[1:] {
		most -= buckets[0].file.entry.End
	}
	for _, b := range buckets {
		delete(w.sorter.buckets, b.key)
	}
	w.rollAll(buckets)
	w.share.Hold(int(w.open.Load()))
}

func foundDiskFull(err error) bool {
	verdicts, _ := errors.AsType[flume.EventErrors](err)
	return statefile.IsDiskFull(err) || slices.ContainsFunc(verdicts, func(v flume.EventError) bool { return statefile.IsDiskFull(v.Err) })
}

// freeDisk follows a batch that found the disk full. Only an upload can give back what staging takes.
func (w *Writer) freeDisk() {
	if s, ok := w.finisher.(stager); ok {
		if open, waiting := s.uploads.split(); !waiting {
			w.rollLargest(open / 2)
		}
	}
}
