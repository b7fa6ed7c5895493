package fileroll

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/statefile"
)

type sink struct {
	options
	serializer components.Serializer
	durable    bool
	env        *components.Env
	log        *zap.Logger
	counters   metrics.Sink

	mu      sync.Mutex // The roll timer runs beside Write.
	names   namer
	file    *file
	encoder components.Encoder
	timer   *time.Timer
	// recordType is that of the file, under a typed serializer.
	recordType string
}

func (s *sink) Batching() components.Batching {
	return components.Batching{Size: s.BatchSize, Coalesce: true}
}

// folder is where the files go: a prefix may name a folder of its own.
func (s *sink) folder() string { return filepath.Dir(filepath.Join(s.Directory, s.Prefix+"name")) }

func (s *sink) Open(context.Context) error {
	s.env.Metrics.Declare(metrics.EventLostCount)
	if err := os.MkdirAll(s.folder(), 0o777); dfs.DiskFull(err) {
		s.log.Warn("cannot make its folder until there is space", zap.Error(err))
	} else if err != nil {
		return err
	}
	entries, _ := os.ReadDir(s.folder()) // A folder can be writable and not readable.
	for _, entry := range entries {
		path := filepath.Join(s.folder(), entry.Name())
		if cut, err := mend(path); err != nil {
			s.log.Warn("cannot check a file that a crash left open", zap.Error(err))
		} else if cut > 0 {
			s.log.Info("cut off a write that a crash interrupted", zap.String("file", path), zap.Int64("bytes", cut))
		}
	}
	return nil
}

func (s *sink) Write(_ context.Context, events []event.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	typed, ok := s.serializer.(components.Typed)
	if !ok {
		return s.write(events)
	}
	// Each run of one record type needs a file of that type.
	var failed components.EventErrors
	for start, end := 0, 0; start < len(events); start = end {
		if recordType := typed.TypeOf(&events[start]); recordType != s.recordType {
			s.roll()
			s.recordType = recordType
		}
		for end < len(events) && typed.TypeOf(&events[end]) == s.recordType {
			end++
		}
		failed = append(failed, components.Verdicts(s.write(events[start:end]), start, end)...)
	}
	return failed.OrNil()
}

// write gives the events a second file if the first is deleted under them.
func (s *sink) write(events []event.Event) error {
	if err := s.append(events); !errors.Is(err, dfs.ErrDeleted) {
		return err
	}
	return s.append(events)
}

func (s *sink) append(events []event.Event) error {
	if s.file != nil && !s.file.refresh() {
		s.roll()
	}
	if s.file == nil {
		if err := s.start(); err != nil {
			s.counters.ConnectionFailed.Add(1)
			s.roll()
			return err
		}
	}
	err := s.encoder.Encode(events)
	refused, partly := errors.AsType[components.EventErrors](err)
	if partly {
		err = nil
	}
	if err == nil && s.durable {
		err = s.file.sync()
	}
	if err == nil && dfs.Deleted(s.file.File) {
		err = &fs.PathError{Op: "write", Path: s.file.Name(), Err: dfs.ErrDeleted}
	}
	if err != nil {
		// The retry gets a new file: after a failed sync this one's state is unknown.
		s.roll()
		return err
	}
	s.file.kept = s.file.size
	s.file.delivered += int64(len(events) - len(refused))
	return refused.OrNil()
}

func (s *sink) start() (err error) {
	if err := os.MkdirAll(s.folder(), 0o777); err != nil {
		return err
	}
	for s.file == nil {
		s.file, err = create(filepath.Join(s.Directory, s.names.next(time.Now())), s.durable)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	s.counters.ConnectionCreated.Add(1)
	if started := s.file; s.RollInterval > 0 {
		s.timer = time.AfterFunc(s.RollInterval, func() {
			(&routine.Group{OnPanic: s.env.Crash}).Call(func() { s.expire(started) })
		})
	}
	if s.encoder, err = s.serializer.NewEncoder(s.file); err != nil || !s.durable {
		return err
	}
	return statefile.SyncDir(s.folder())
}

func (s *sink) expire(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == f {
		s.roll()
	}
}

// roll ends the present file, if there is one. The next write starts another.
func (s *sink) roll() {
	if err := s.finish(); err != nil {
		s.log.Error("cannot close a file", zap.Error(err))
	}
}

func (s *sink) finish() error {
	if s.file == nil {
		return nil
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.file.delivered > 0 && dfs.Deleted(s.file.File) {
		s.env.Lose(metrics.Loss{Reason: metrics.Deleted, Events: s.file.delivered},
			"a file was deleted while it was being written", zap.String("file", s.file.Name()))
	}
	err := s.file.close()
	s.file, s.encoder = nil, nil
	if err != nil {
		s.counters.ConnectionFailed.Add(1)
		return err
	}
	s.counters.ConnectionClosed.Add(1)
	return nil
}

func (s *sink) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.finish()
}
