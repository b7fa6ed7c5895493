package wal

import (
	"context"
	"maps"
	"slices"

	"go.uber.org/zap"

	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// Open repairs what a crash left, and returns the log with the number of events
// queued in it. On a full disk it opens too, and makes its files when it can.
func Open(o Options) (log *Log, queued int, err error) { return open(osFS{}, o) }

func open(fs fileSystem, o Options) (*Log, int, error) {
	known, err := readCheckpoint(fs, o.Checkpoint)
	if err != nil {
		return nil, 0, err
	}
	existing := slices.DeleteFunc(slices.Clone(o.Data), func(dir string) bool { return IsDiskFull(o.Claim(dir)) })
	findings, err := examineAll(fs, existing, known.all)
	if err != nil {
		return nil, 0, err
	}
	l := &Log{
		fs: fs, dirs: o.Data, checkpoint: newCheckpoint(fs, o.Checkpoint, known), limits: o.Limits,
		report: newReporter(o.Log, o.Metrics), health: health{log: o.Log, state: o.Metrics},
		removed: o.Removed, claim: o.Claim, workers: routine.Group{OnPanic: o.Crash}, segments: map[uint64]*segment{},
		origin: NewOrigin(), summary: new(summary), opened: queue.Now(), leased: queue.Leased[*Lease]{},
		wakeWriter: routine.NewSignal(), wakeReader: routine.NewSignal(), wakeUpkeep: routine.NewSignal(),
		wakeTaker: routine.NewSignal(), reviewSegment: routine.NewSignal(),
		drafts: make(chan *draft, mostDrafts),
	}
	segments, queued := make([]*segment, len(findings)), 0
	for i := range findings {
		found := &findings[i]
		if err := l.restore(found); err != nil {
			return nil, 0, err
		}
		segments[i] = found.segment
		queued += found.queued()
	}
	if err := l.openCheckpoint(o.Checkpoint); err != nil {
		return nil, 0, err
	}
	if known.generation == 0 && queued > o.Imported {
		o.Log.Warn("no usable checkpoint; events that were already delivered may be repeated", zap.String("folder", o.Checkpoint))
	}
	lost := l.countMissing(segments)
	l.replay(findings, lost)
	l.hidePending()
	l.record()
	l.saveSummary(false)
	l.recheckSpace()

	l.running, l.stop = context.WithCancel(context.Background())
	l.writer = writer{Log: l, out: &appender{fs: fs, dirs: o.Data, origin: l.origin, number: l.summary.through, claim: o.Claim}}
	l.reader = reader{log: l}
	l.workers.Go(l.writer.run)
	l.workers.Go(l.keepDrafting)
	l.workers.Go(l.reader.run)
	l.workers.Go(l.runUpkeep)
	return l, queued, nil
}

func (l *Log) openCheckpoint(dir string) error {
	err := l.claim(dir)
	if err == nil {
		err = l.checkpoint.open(0)
	}
	if err == nil {
		l.report.set.Recover() // An earlier instance may have left it failing.
	} else if IsDiskFull(err) {
		l.checkpointFailed(err)
		return nil
	}
	return err
}

// restore queues a segment that was found on disk.
func (l *Log) restore(found *finding) error {
	for _, damage := range found.damage {
		if err := l.quarantine(damage); err != nil {
			return err
		}
	}
	if found.torn > 0 {
		l.report.torn(*found)
	}
	found.synced = found.sealed || found.size < preambleSize
	// A seal would hide the events of a file that could not be read, in its copy too.
	if !found.synced && (found.torn > 0 || !found.spent() || found.damage == nil) {
		l.report.upkeep("cannot seal a segment", found.repair(l.fs))
	}
	l.segments[found.key()] = found.segment
	l.noteIfSpent(found.segment)
	if !found.spent() {
		l.unread = append(l.unread, found.segment)
	}
	return nil
}

// countMissing counts the events that the checkpoint knows of and no file has, brings
// it up to date, and reports whether there were any.
func (l *Log) countMissing(found []*segment) (anyLost bool) {
	missing := maps.Clone(l.checkpoint.all)
	for _, s := range found {
		known := missing[s.key()]
		delete(missing, s.key())
		if lost := known.done.lacks(interval{s.end.event, known.count}); lost > 0 {
			l.report.cutShort(s.path, lost)
			anyLost = true
		}
		if known.count != s.end.event {
			l.checkpoint.note(countEntry(s.key(), s.end.event))
		}
	}
	files, events := 0, 0
	for key, known := range missing {
		if lost := known.done.lacks(interval{0, known.count}); lost > 0 {
			files, events = files+1, events+lost
		}
		l.checkpoint.forget(key)
	}
	if files > 0 {
		l.report.deletedWhileStopped(l.dirs, files, events)
	}
	return anyLost || files > 0
}
