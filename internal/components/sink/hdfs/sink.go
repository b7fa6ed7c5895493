package hdfs

import (
	"context"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
)

// stallTimeout is how long a stop waits for a cluster that makes no progress. The journal has what is left.
const stallTimeout = 8 * time.Second

// sink is the rolling-file engine, and a watch that keeps a cluster from holding up a stop.
type sink struct {
	config    rolling.Config
	batchSize int
	mounts    *dfs.Mounts
	env       *flume.Env

	files   *rolling.Writer
	watcher routine.Group
	// stuckAt is when a Write was last cut off, unless one has begun since.
	stuckAt time.Time
}

func (s *sink) Batching() flume.Batching {
	return flume.Batching{Size: s.batchSize, Coalesce: true}
}

func (s *sink) Open(context.Context) (err error) {
	s.watcher.OnPanic = s.env.Crash
	s.config.OpenFiles = s.env.Metrics.Gauge("OpenFileCount", "Files being written now.")
	s.files, err = rolling.Open(s.config, s.env)
	return err
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	if err := s.files.AwaitRoom(ctx); err != nil {
		return err
	}
	defer s.watch(ctx)()
	return s.files.Write(events)
}

// watch cuts off a Write that is stuck after ctx has ended; one that is going well may still finish.
// The function that it returns ends the watch, and lets the sink connect again.
func (s *sink) watch(ctx context.Context) (end func()) {
	s.stuckAt = time.Time{}
	writing, written := context.WithCancel(context.Background())
	watched := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		defer close(watched)
		s.watcher.Call(func() {
			stuck := s.disconnectIfStuck(writing)
			if stuck {
				s.stuckAt = time.Now()
			}
		})
	})
	return func() {
		written()
		prevented := forget()
		if !prevented {
			<-watched
			s.mounts.Reopen()
		}
	}
}

// disconnectIfStuck fails all calls to the cluster once no file has been
// written or finished for a while. It returns false if ctx ends first.
func (s *sink) disconnectIfStuck(ctx context.Context) bool {
	for before := s.files.Progress(); routine.Sleep(ctx, stallTimeout); before = s.files.Progress() {
		if s.files.Progress() == before {
			s.mounts.Close()
			return true
		}
	}
	return false
}

func (s *sink) Close(ctx context.Context) error {
	if time.Since(s.stuckAt) < stallTimeout {
		s.mounts.Close() // The stop has waited for this cluster once already.
	}
	closing, done := context.WithCancel(ctx)
	s.watcher.Go(func() {
		defer done()
		s.disconnectIfStuck(closing)
	})
	err := s.files.Close(closing)
	done()
	s.watcher.Wait()
	s.mounts.Close()
	return err
}
