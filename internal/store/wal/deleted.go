package wal

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"
)

// errDeleted says that a start would not find the file that was written.
var errDeleted = errors.New("the file was deleted, moved or replaced")

func (l *Log) claimAll() error {
	var err error
	for _, dir := range l.dirs {
		err = errors.Join(err, l.claim(dir))
	}
	return err
}

// checkFiles makes again what something else has deleted, counts what
// cannot be had again, and returns the number of segments that it looked at.
func (l *Log) checkFiles() int {
	l.checking.Lock()
	defer l.checking.Unlock()
	l.report.upkeep("cannot make or lock a data folder", l.claimAll())
	if err := l.checkCheckpoint(); err != nil {
		l.checkpointFailed(err)
	}
	var segments []*segment
	l.locked(func() { segments = slices.Collect(maps.Values(l.segments)) })
	for _, s := range segments {
		l.checkSegment(s)
	}
	return len(segments)
}

func (l *Log) checkCheckpoint() error {
	if err := l.claim(filepath.Dir(l.checkpoint.path)); err != nil || !l.checkpoint.missing() {
		return err
	}
	if err := l.checkpoint.recreate(); err != nil {
		return err
	}
	l.report.log.Warn("the checkpoint was missing; made it again", zap.String("file", l.checkpoint.path))
	return l.checkpoint.flush()
}

// checkSegment leaves the segment that is being written to the writer, which ends it first.
func (l *Log) checkSegment(s *segment) {
	id, err := l.fs.ID(s.path)
	var copyBack, lost bool
	l.locked(func() {
		switch {
		case !s.closed || s.spent():
		case s.file == nil:
			lost = isDeleted(err) && !s.deleted
		case s.keptOpen:
			copyBack = true
		case isDeleted(err) || err == nil && id != s.id:
			s.deleted, s.keptOpen, s.users, copyBack = true, true, s.users+1, true
		}
	})
	if lost {
		l.loseUncached(s)
	}
	if copyBack {
		l.report.upkeep("cannot write a deleted data file again; its events are lost unless they are delivered before a stop", l.copyBack(s))
	}
}

// copyBack writes a deleted segment again from its open file. Under the same name it keeps its place and its progress.
func (l *Log) copyBack(s *segment) error {
	dir := filepath.Dir(s.path)
	if err := l.claim(dir); err != nil {
		return err
	}
	if _, err := dirWithSpace(l.fs, []string{dir}, 0, s.end.offset); err != nil {
		return err
	}
	_, before := l.fs.ID(s.path)
	out, id, err := openWithID(l.fs, s.path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.NewOffsetWriter(out, 0), io.NewSectionReader(s.file, 0, s.end.offset), s.end.offset)
	if err == nil {
		err = cutAndSeal(out, s.key(), s.end)
	}
	if err = errors.Join(err, out.Close(), l.fs.SyncDir(dir)); err != nil {
		if isDeleted(before) {
			err = errors.Join(err, l.fs.Remove(s.path))
		}
		return err
	}
	l.locked(func() { s.id, s.deleted, s.keptOpen = id, false, false })
	l.release(s)
	l.report.log.Warn("a data file was deleted while it was open; wrote it again", zap.String("file", s.path))
	return nil
}

// loseUncached counts the events that were only in a deleted file. Those in memory stay queued.
// The caller holds l.checking.
func (l *Log) loseUncached(s *segment) {
	var entries []entry
	lost := 0
	l.locked(func() {
		for _, gap := range slices.Collect(s.loaded.gaps(s.events())) {
			lost += gap.len()
			if gap.to == s.end.event {
				// These are not marked as done, so that a start delivers them if the file comes back.
				s.end.event = gap.from
				entries = append(entries, countEntry(s.key(), gap.from))
			} else {
				s.loaded.add(gap)
				s.done.add(gap)
				entries = append(entries, entry{s.key(), gap})
			}
		}
		s.deleted = true
		l.dropUnread(s)
		l.noteIfSpent(s)
		l.announce()
	})
	l.record(entries...)
	if lost == 0 {
		l.report.log.Warn("a data file was deleted; its queued events are in memory", zap.String("file", s.path))
	}
	l.loseDeleted(s, lost)
}

func (l *Log) loseDeleted(s *segment, events int) {
	if events > 0 {
		l.report.deleted(s.path, events)
		l.removed(events)
	}
}

// dropIfDeleted reports whether the segment's file is deleted, and if so stops keeping it open.
func (l *Log) dropIfDeleted(s *segment) (deleted bool) {
	l.checking.Lock()
	defer l.checking.Unlock()
	var keptOpen bool
	l.locked(func() { deleted, keptOpen, s.keptOpen = s.deleted, s.keptOpen, false })
	if keptOpen {
		l.release(s)
	}
	return deleted
}

// saveDeleted is the last chance for the events of deleted files. Those in the cache are stored
// again, and those in the file alone are counted. A leased one is counted if it is rolled back.
func (l *Log) saveDeleted(cached []run) {
	var segments []*segment
	l.locked(func() { segments = slices.Collect(maps.Values(l.segments)) })
	var deleted []*segment
	for _, s := range segments {
		dropped := l.dropIfDeleted(s)
		if dropped {
			deleted = append(deleted, s)
		}
	}
	for _, r := range cached {
		if r.segment.deleted {
			batch := r.batch.View(len(r.events))
			batch.Events = append(batch.Events, r.events...)
			l.writer.puts = append(l.writer.puts, put{batch: batch, size: r.size(), putAt: int64(r.putAt), settle: func(stored int) {
				l.loseDeleted(r.segment, len(r.events)-stored)
			}})
		}
	}
	l.writer.storeAll()
	l.writer.abandon()
	l.writer.endSegment(nil)
	for _, s := range deleted {
		var lost int
		l.locked(func() { lost = s.loaded.lacks(s.events()) })
		l.loseDeleted(s, lost)
		l.checkpoint.forget(s.key())
	}
}
