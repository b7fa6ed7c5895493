package spooldir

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

// source runs a spool's loops.
type source struct {
	spool       *spool
	predecessor *spool
	lock        io.Closer
}

func (s *source) TakeOver(predecessor components.Source) {
	if other, ok := predecessor.(*source); ok && other.spool.Dir == s.spool.Dir {
		s.predecessor = other.spool
	}
}

func (s *source) Open(context.Context) (err error) {
	if err := s.spool.checkFolder(); err != nil {
		return fmt.Errorf("spoolDir: %w", err)
	}
	if s.lock, err = statefile.Lock(s.spool.stateFile + ".lock"); err != nil {
		return fmt.Errorf("trackerDir: %w", err)
	}
	if err := s.spool.resume(s.predecessor); err != nil {
		return errors.Join(err, s.lock.Close())
	}
	s.predecessor = nil
	s.spool.observe()
	return nil
}

func (s *source) Run(ctx context.Context, out components.Output) error {
	read := func(ctx context.Context) error { return s.read(ctx, out) }
	return routine.Run(ctx, read, s.keepSettling)
}

func (s *source) read(ctx context.Context, out components.Output) error {
	files := scanner{spool: s.spool}
	for ctx.Err() == nil {
		c, wait := files.next()
		if wait > 0 {
			sleep(ctx, wait)
		} else if err := s.spool.read(ctx, c, out); err != nil && ctx.Err() == nil {
			return err
		}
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
		sleep(ctx, interval)
		s.spool.settle()
		if err := s.spool.save(); err != nil {
			s.spool.metrics.Fail(err)
			s.spool.unsettled.Send()
			s.spool.log.Error("cannot save positions; a restart would send events again", zap.Error(err))
		} else {
			s.spool.metrics.Recover()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (s *source) Close() error {
	s.spool.settle()
	return errors.Join(s.spool.save(), s.lock.Close())
}
