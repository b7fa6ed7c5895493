package taildir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/routine"
	"flume-agent/internal/statefile"
)

// source runs a tailer's loops.
type source struct {
	tailer      *tailer
	predecessor *tailer
	watcher     *watcher
	lock        io.Closer
}

func (s *source) TakeOver(predecessor components.Source) {
	if other, ok := predecessor.(*source); ok {
		s.predecessor = other.tailer
	}
}

func (s *source) Open(context.Context) (err error) {
	t := s.tailer
	if s.lock, err = statefile.Lock(t.PositionFile + lockSuffix); err != nil {
		return fmt.Errorf("positionFile: %w", err)
	}
	s.watcher = newWatcher(t)
	if err := t.resume(s.predecessor); err != nil {
		return errors.Join(err, s.watcher.close(), s.lock.Close())
	}
	s.predecessor = nil
	t.observe()
	return nil
}

func (s *source) Run(ctx context.Context, out components.Output) error {
	read := func(ctx context.Context) error { return s.read(ctx, out) }
	return routine.Run(ctx, read, s.watcher.run, s.keepSaving)
}

func (s *source) read(ctx context.Context, out components.Output) error {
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
		if err := t.save(); err != nil {
			t.metrics.Fail(err)
			t.log.Error("cannot save positions; a restart would send lines again", zap.Error(err))
		} else {
			t.metrics.Recover()
		}
	}
}

func (s *source) Close() error {
	s.tailer.close()
	return errors.Join(s.tailer.save(), s.watcher.close(), s.lock.Close())
}
