package taildir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/statefile"
)

// source runs a tailer's loops.
type source struct {
	tailer  *tailer
	env     *flume.Env
	watcher *watcher
	// The saving loop outlasts Run, since events become safe while the channels drain.
	saving     routine.Group
	stopSaving context.CancelFunc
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
	t.keeper.lock, err = statefile.Own(t.PositionFile + lockSuffix)
	if err != nil {
		return fmt.Errorf("positionFile: %w", err)
	}
	s.watcher = newWatcher(t)
	if err := t.resume(s.predecessor()); err != nil {
		return errors.Join(err, s.watcher.close(), t.keeper.lock.Close())
	}
	t.observe()
	if t.SkipToEnd {
		// A start that is not on record would be the first again after a crash, and skip again.
		t.report(t.save())
	}
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	untilClose, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopSaving, s.saving.OnPanic = stop, s.env.Crash
	s.saving.Go(func() { s.keepSaving(untilClose) })
	read := func(ctx context.Context) error { return s.read(ctx, out) }
	return routine.Run(ctx, read, s.watcher.run)
}

func (s *source) read(ctx context.Context, out flume.Output) error {
	for ctx.Err() == nil {
		switch some, err := s.tailer.putNext(ctx, out); {
		case err != nil && ctx.Err() == nil:
			return err
		case !some:
			s.tailer.work.Wait(ctx)
		}
	}
	return nil
}

// keepSaving saves at intervals, and writes the journal soon after a change. A new file is such a
// change: after a crash, only a file on record can be found again under a name that no group takes.
func (s *source) keepSaving(ctx context.Context) {
	t := s.tailer
	interval := time.NewTicker(t.SaveInterval)
	defer interval.Stop()
	var due <-chan time.Time
	for soon := t.saveSoon; ; {
		select {
		case <-ctx.Done():
			return
		case <-soon:
			soon, due = nil, time.After(journalDelay)
		case <-due:
			soon = t.saveSoon
			t.report(t.note())
		case <-interval.C:
			t.report(t.save())
		}
	}
}

func (s *source) Close(context.Context) error {
	if s.stopSaving != nil {
		s.stopSaving()
		s.saving.Wait()
	}
	s.tailer.close()
	return errors.Join(s.tailer.save(), s.watcher.close(), s.tailer.keeper.lock.Close())
}
