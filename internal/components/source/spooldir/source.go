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
	spool   *spool
	scanner *scanner
	env     *flume.Env
	// The settling loop outlasts Run, since events become safe while the channels drain.
	stopSettling func()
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
	s.spool.owner, err = statefile.Own(s.spool.stateFile + ".lock")
	if err != nil {
		return fmt.Errorf("trackerDir: %w", err)
	}
	if err := s.spool.resume(s.predecessor()); err != nil {
		return errors.Join(err, s.spool.owner.Close())
	}
	s.spool.observe()
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	s.stopSettling = routine.Background(s.env.Crash, s.keepSettling)
	read := func(ctx context.Context) error { return s.spool.readQueued(ctx, out) }
	return routine.Run(ctx, s.scanner.run, read)
}

// keepSettling sleeps while no receipt is open.
func (s *source) keepSettling(ctx context.Context) {
	const interval = 80 * time.Millisecond
	for s.spool.unsettled.Wait(ctx) && routine.Sleep(ctx, interval) {
		if err := s.spool.settle(); err != nil {
			s.spool.metrics.Fail(err)
			s.spool.log.Error("cannot save positions; a restart may send events again", zap.Error(err))
			s.spool.unsettled.Send()
		} else {
			s.spool.metrics.Recover()
		}
	}
}

func (s *source) haltSettling() {
	if s.stopSettling != nil {
		s.stopSettling()
	}
}

func (s *source) Close(context.Context) error {
	s.haltSettling()
	_ = s.spool.settle() // The last save tries again, and reports.
	// There may be no next start to count what has gone, and it takes two scans to be sure.
	s.scanner.scan()
	if s.spool.hasMissing() {
		s.scanner.scan()
	}
	return errors.Join(s.spool.saveLast(), s.spool.owner.Close())
}
