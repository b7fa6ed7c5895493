package spooldir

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

// source runs a spool's loops.
type source struct {
	spool *spool
	env   *flume.Env
}

// predecessor returns the spool that this source goes on from, or nil.
func (s *source) predecessor() *spool {
	if other, ok := s.env.Predecessor.(*source); ok && other.spool.Dir == s.spool.Dir {
		return other.spool
	}
	return nil
}

func (s *source) Open(context.Context) (err error) {
	if err := s.spool.checkFolder(); err != nil {
		return fmt.Errorf("spoolDir: %w", err)
	}
	if s.spool.owner, err = statefile.Own(s.spool.stateFile + ".lock"); err != nil {
		return fmt.Errorf("trackerDir: %w", err)
	}
	if err := s.spool.resume(s.predecessor()); err != nil {
		return errors.Join(err, s.spool.owner.Close())
	}
	s.spool.observe()
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	read := func(ctx context.Context) error { return s.read(ctx, out) }
	return routine.Run(ctx, read, s.keepSettling)
}

func (s *source) read(ctx context.Context, out flume.Output) error {
	files := newScanner(s.spool)
	for ctx.Err() == nil {
		c, wait := files.next()
		if wait > 0 {
			routine.Sleep(ctx, wait)
		} else if err := files.take(ctx, c, out); err != nil && ctx.Err() == nil {
			return err
		}
	}
	if len(files.waiting) > 0 {
		files.scan() // Nothing else knows of these files, should some have gone.
	}
	return nil
}

// keepSettling sleeps while no receipt is open.
func (s *source) keepSettling(ctx context.Context) error {
	const interval = 100 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.spool.unsettled:
		}
		routine.Sleep(ctx, interval)
		s.spool.settle()
		if err := s.spool.save(); err != nil {
			s.spool.metrics.Fail(err)
			s.spool.log.Error("cannot save positions; a restart would send events again", zap.Error(err))
			s.spool.unsettled.Send()
		} else {
			s.spool.metrics.Recover()
		}
	}
}

func (s *source) Close(context.Context) error {
	s.spool.settle()
	for _, r := range s.spool.takeMissing() {
		s.spool.lose(r, flume.Deleted)
	}
	return errors.Join(s.spool.saveLast(), s.spool.owner.Close())
}
