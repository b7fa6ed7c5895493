package wal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
)

// reporter logs and counts the log's troubles.
type reporter struct {
	log *zap.Logger
	set flume.Metrics

	putErrors, takeErrors, checkpointErrors *atomic.Int64
	damaged, syncs, repeats                 *atomic.Int64
}

func newReporter(log *zap.Logger, set flume.Metrics) reporter {
	metrics.Declare(set, metrics.EventLostCount)
	return reporter{
		log: log, set: set, repeats: metrics.Repeats(set),
		putErrors:        set.Counter("EventPutErrorCount", "Writes to the data folders that failed."),
		takeErrors:       set.Counter("EventTakeErrorCount", "Reads from the data folders that failed."),
		checkpointErrors: set.Counter("CheckpointWriteErrorCount", "Writes of the checkpoint that failed."),
		damaged:          set.Counter("DamageCount", "Stretches of data files that could not be read."),
		syncs:            set.Counter("SyncCount", "Syncs of data files. The puts that arrive during one share the next."),
	}
}

// ReportDamage logs and counts damage to a file that is kept as copy.
func ReportDamage(log *zap.Logger, set flume.Metrics, damage Damage, copyPath string) {
	newReporter(log, set).damage(damage, zap.String("copy", copyPath))
}

func (r reporter) damage(d Damage, kept zap.Field) {
	r.damaged.Add(1)
	r.set.Note(fmt.Errorf("%s is damaged at offset %d", d.Path, d.Offset))
	r.lose(flume.Damaged, d.Events, "skipped a damaged part of a data file",
		zap.String("file", d.Path), zap.Int64("offset", d.Offset), zap.Int64("bytes", d.Bytes), kept)
}

func (r reporter) deleted(path string, events int) {
	r.set.Note(fmt.Errorf("%s was deleted", path))
	r.lose(flume.Deleted, events, "a data file with queued events was deleted", zap.String("file", path))
}

func (r reporter) deletedWhileStopped(dirs []string, files, events int) {
	r.lose(flume.Deleted, events, "data files with queued events were deleted while the channel was stopped",
		zap.Strings("folders", dirs), zap.Int("files", files))
}

func (r reporter) cutShort(path string, events int) {
	r.lose(flume.Truncated, events, "a data file has fewer events than it had before", zap.String("file", path))
}

func (r reporter) lose(reason flume.Reason, events int, message string, details ...zap.Field) {
	r.set.Lose(r.log, flume.Loss{Reason: reason, Events: int64(events)}, message, details...)
}

func (r reporter) torn(f finding) {
	r.log.Warn("cut an unfinished write off a data file", zap.String("file", f.path),
		zap.Int64("offset", f.size-f.torn), zap.Int64("bytes", f.torn))
}

// failed reports an operation that will be tried again.
func (r reporter) failed(counter *atomic.Int64, message string, err error) {
	counter.Add(1)
	r.set.Note(err)
	r.log.Error(message, zap.Error(err))
}

// upkeep reports an error, if there is one, that costs no event.
func (r reporter) upkeep(message string, err error) {
	if err != nil {
		r.log.Warn(message, zap.Error(err))
	}
}

// quarantine keeps a damaged segment under a second name, and reports it. A
// hard link needs neither free space nor a read of the bad sectors. A disk that
// can neither read nor link is down rather than damaged, and that is an error.
func (l *Log) quarantine(damage Damage) error {
	copyPath := damage.Path + damagedSuffix
	err := l.fs.Link(damage.Path, copyPath)
	if err == nil || errors.Is(err, os.ErrExist) {
		err = l.fs.SyncDir(filepath.Dir(copyPath))
	}
	switch {
	case err == nil:
		l.report.damage(damage, zap.String("copy", copyPath))
	case damage.unreadable:
		return fmt.Errorf("cannot read %s, nor keep a copy: %w", damage.Path, err)
	default:
		l.report.damage(damage, zap.NamedError("noCopy", err))
	}
	return nil
}
