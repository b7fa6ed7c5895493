package fileroll

import (
	"context"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
	"flume-agent/internal/store/statefile"
)

type sink struct {
	config    rolling.Config
	batchSize int
	// folder is where the files go: a prefix may name a folder of its own.
	folder string
	env    *flume.Env
	files  *rolling.Writer
}

func (s *sink) Batching() flume.Batching {
	return flume.Batching{Size: s.batchSize, Coalesce: true}
}

func (s *sink) Open(context.Context) (err error) {
	if err := statefile.MakeDir(s.folder, 0o777); statefile.IsDiskFull(err) {
		s.env.Log.Warn("cannot make its folder until there is space", zap.Error(err))
	} else if err != nil {
		return err
	}
	s.mendFolder()
	if s.env.Queue != nil {
		s.config.FileSystem = dfs.Unmarked()
	}
	s.files, err = rolling.Open(s.config, s.env)
	return err
}

func (s *sink) mendFolder() {
	entries, _ := os.ReadDir(s.folder) // A folder can be writable and not readable.
	for _, entry := range entries {
		path := filepath.Join(s.folder, entry.Name())
		if cut, err := dfs.Mend(path); err != nil {
			s.env.Log.Warn("cannot check a file that a crash left open", zap.Error(err))
		} else if cut > 0 {
			s.env.Log.Info("cut off a write that a crash interrupted", zap.String("file", path), zap.Int64("bytes", cut))
		}
	}
}

func (s *sink) Write(_ context.Context, events []flume.Event) error { return s.files.Write(events) }

func (s *sink) Close(ctx context.Context) error { return s.files.Close(ctx) }
