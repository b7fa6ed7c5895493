package wal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/internal/metrics"
)

// reporter logs and counts the log's troubles.
type reporter struct {
	log    *zap.Logger
	health *metrics.Health

	putErrors, takeErrors, checkpointErrors *atomic.Int64
	damaged, lost, syncs                    *atomic.Int64
}

func newReporter(log *zap.Logger, set *metrics.Set) reporter {
	return reporter{
		log: log, health: &set.Health,
		putErrors:        set.Counter("EventPutErrorCount", "Writes to the data folders that failed."),
		takeErrors:       set.Counter("EventTakeErrorCount", "Reads from the data folders that failed."),
		checkpointErrors: set.Counter("CheckpointWriteErrorCount", "Writes of the checkpoint that failed."),
		damaged:          set.Counter("DamageCount", "Stretches of data files that could not be read."),
		lost:             set.Counter("EventLostCount", "Undelivered events that were in damaged stretches."),
		syncs:            set.Counter("SyncCount", "Syncs of data files. The puts that arrive during one share the next."),
	}
}

// ReportDamage logs and counts damage to a file that is kept as copy.
func ReportDamage(log *zap.Logger, set *metrics.Set, damage Damage, copyPath string) {
	newReporter(log, set).damage(damage, zap.String("copy", copyPath))
}

func (r reporter) damage(d Damage, kept zap.Field) {
	r.damaged.Add(1)
	r.lost.Add(int64(d.Events))
	r.health.Note(fmt.Errorf("%s is damaged at offset %d", d.Path, d.Offset))
	r.log.Error("skipped a damaged part of a data file", zap.String("file", d.Path), zap.Int64("offset", d.Offset),
		zap.Int64("bytes", d.Bytes), zap.Int("eventsLost", d.Events), kept)
}

func (r reporter) torn(f finding) {
	r.log.Warn("cut an unfinished write off a data file", zap.String("file", f.path),
		zap.Int64("offset", f.size-f.torn), zap.Int64("bytes", f.torn))
}

// failed reports an operation that will be tried again.
func (r reporter) failed(counter *atomic.Int64, message string, err error) {
	counter.Add(1)
	r.health.Note(err)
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
