package taildir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/statefile"
)

// source runs a tailer's loops.
type source struct {
	tailer  *tailer
	env     *flume.Env
	watcher *watcher
	lock    *statefile.Owner
}

// predecessor returns the tailer that this source goes on from, or nil.
func (s *source) predecessor() *tailer {
	if other, ok := s.env.Predecessor.(*source); ok {
		return other.tailer
	}
	return nil
}

func (s *source) Open(context.Context) (err error) {
	t := s.tailer
	s.lock, err = statefile.Own(t.PositionFile + lockSuffix)
	if err != nil {
		return fmt.Errorf("positionFile: %w", err)
	}
	s.watcher = newWatcher(t)
	if err := t.resume(s.predecessor()); err != nil {
		return errors.Join(err, s.watcher.close(), s.lock.Close())
	}
	t.observe()
	if t.SkipToEnd {
		// A start that is not on record would be the first again after a crash, and skip again.
		s.saveOrReport()
	}
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	read := func(ctx context.Context) error { return s.read(ctx, out) }
	return routine.Run(ctx, read, s.watcher.run, s.keepSaving)
}

func (s *source) read(ctx context.Context, out flume.Output) error {
	for ctx.Err() == nil {
		d, ok := s.tailer.next()
		if !ok {
			select {
			case <-s.tailer.work:
			case <-ctx.Done():
			}
			continue
		}
		receipt, err := out.Put(ctx, d.batch)
		if err == nil {
			s.tailer.delivered(d, receipt)
		} else if ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// keepSaving saves at intervals, and sooner when a file is new: after a crash,
// only a file on record can be found again under a name that no group takes.
func (s *source) keepSaving(ctx context.Context) error {
	const leastGap = time.Second
	t := s.tailer
	interval, gap := time.NewTicker(t.SaveInterval), time.NewTimer(leastGap)
	defer interval.Stop()
	defer gap.Stop()
	for soon := t.saveSoon; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-gap.C:
			soon = t.saveSoon
			continue
		case <-soon:
			soon = nil
			gap.Reset(leastGap)
		case <-interval.C:
		}
		s.saveOrReport()
	}
}

// save also takes the lock again, and writes everything, if the position file's folder was deleted.
func (s *source) save() error {
	renewed, err := s.lock.Renew()
	if err != nil {
		return fmt.Errorf("positionFile: %w", err)
	}
	if renewed {
		s.tailer.markUnsaved()
	}
	return s.tailer.save()
}

func (s *source) saveOrReport() {
	t := s.tailer
	if err := s.save(); err != nil {
		t.metrics.Fail(err)
		t.log.Error("cannot save positions; a restart would send lines again", zap.Error(err))
	} else {
		t.metrics.Recover()
	}
}

func (s *source) Close(context.Context) error {
	s.tailer.close()
	return errors.Join(s.save(), s.watcher.close(), s.lock.Close())
}
