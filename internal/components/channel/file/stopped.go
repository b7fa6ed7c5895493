package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/java/flumelog"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/store/wal"
)

// Stopped is what a channel would find if it opened. Until Close, none can.
type Stopped struct {
	wal.Snapshot
	// FlumeLogs is those not yet adopted, and FlumeBacklog the undelivered events in them.
	FlumeLogs    []flumelog.Log
	FlumeBacklog *flumelog.Backlog
	io.Closer
}

// Examine looks at the folders of a channel that is not running. It creates and changes nothing.
func Examine(ctx context.Context, folders wal.Folders, progress flumelog.Progress) (*Stopped, error) {
	dirs := distinct(folders)
	if err := flumelog.CheckStopped(dirs); err != nil {
		return nil, err
	}
	held, err := lockExisting(dirs)
	if errors.Is(err, statefile.ErrLocked) {
		return nil, fmt.Errorf("%w, or by a replay; stop the agent first", err)
	} else if err != nil {
		return nil, err
	}
	s := &Stopped{Closer: held}
	if err := s.load(ctx, folders, progress); err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return s, nil
}

func (s *Stopped) load(ctx context.Context, folders wal.Folders, progress flumelog.Progress) error {
	adopted, logs, err := readAdoption(folders.Data)
	if err != nil {
		return err
	}
	s.Snapshot, err = wal.Inspect(folders)
	if err != nil {
		return err
	}
	if len(logs) > 0 {
		s.Segments = slices.DeleteFunc(s.Segments, func(segment wal.Segment) bool { return segment.Origin == adopted.Unfinished })
	}
	s.FlumeLogs = logs
	s.FlumeBacklog, err = flumelog.Scan(ctx, logs, folders.Checkpoint, progress)
	return err
}

// Queued counts the events that are not yet delivered.
func (s *Stopped) Queued() int {
	n := s.FlumeBacklog.Len()
	for _, segment := range s.Segments {
		n += segment.Queued
	}
	return n
}

// Read checks every file, and passes the queued events to visit in the order of their delivery.
func (s *Stopped) Read(ctx context.Context, visit func([]flume.Event) error, damaged func(wal.Damage)) error {
	for _, segment := range s.Segments {
		if err := errors.Join(segment.Read(visit, damaged), ctx.Err()); err != nil {
			return err
		}
	}
	for _, d := range s.FlumeBacklog.Damage {
		damaged(flumeDamage(d))
	}
	for batch, err := range s.FlumeBacklog.Batches(ctx) {
		if err != nil {
			return err
		}
		if err := visit(batch.Events); err != nil {
			return err
		}
		batch.Release()
	}
	return nil
}
