package hdfs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
)

// patience is how long a stop waits for a cluster that makes no progress. The journal has what is left.
const patience = 8 * time.Second

type sink struct {
	settings
	format      format
	layout      *layout
	mounts      *dfs.Mounts
	fs          dfs.FileSystem
	journalDir  string
	syncJournal bool
	log         *zap.Logger
	metrics     *metrics.Set
	counters    metrics.Sink

	journal    *journal
	finisher   *finisher
	openFiles  *atomic.Int64
	progress   atomic.Int64
	stop       context.CancelFunc
	background sync.WaitGroup

	mu sync.Mutex // rollOnTime runs beside Write.
	sorter
}

func (s *sink) Batching() components.Batching {
	return components.Batching{Size: s.BatchSize, Coalesce: true}
}

func (s *sink) Open(context.Context) error {
	journal, leftovers, err := openJournal(s.journalDir, s.syncJournal)
	if err != nil {
		return err
	}
	s.journal, s.buckets = journal, map[bucketKey]*bucket{}
	s.openFiles = s.metrics.Gauge("OpenFileCount", "Files being written now.")
	s.finisher = &finisher{
		settings: s.settings, fileSystem: s.mounts.FileSystem, journal: journal, log: s.log,
		wake: make(chan struct{}, 1), progressed: func() { s.progress.Add(1) },
		recovered:  s.metrics.Counter("FileRecoveredCount", "Files closed and renamed after a crash or a failure."),
		unfinished: s.metrics.Gauge("UnfinishedFileCount", "Files that a crash or a failure left open, and that are not yet renamed."),
	}
	s.finisher.unfinished.Store(0)
	for _, e := range leftovers {
		s.finisher.add(e, 0)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.finisher.run(ctx) })
	if s.RollInterval > 0 || s.IdleTimeout > 0 {
		s.background.Go(func() { s.rollOnTime(ctx) })
	}
	return nil
}

func (s *sink) Write(ctx context.Context, events []event.Event) error {
	// When the drain time is over, a write that is going well may still finish.
	writing, done := context.WithCancel(context.Background())
	defer done()
	defer context.AfterFunc(ctx, func() { s.disconnectIfStuck(writing) })()

	s.mu.Lock()
	defer s.mu.Unlock()
	failed := s.sort(events)
	s.makeRoom()
	inParallel(s.touched, s.Threads, func(b *bucket) {
		if b.failed = s.deliver(b); b.surplus {
			s.roll(b)
		}
	})
	return s.gather(failed).OrNil()
}

// disconnectIfStuck fails all calls to the cluster, for good, once no file has
// been written or finished for a while. It returns early if ctx ends.
func (s *sink) disconnectIfStuck(ctx context.Context) {
	for {
		before := s.progress.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(patience):
		}
		if s.progress.Load() == before {
			s.mounts.Close()
			return
		}
	}
}

func (s *sink) Close() error {
	closing, done := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer done()
		s.disconnectIfStuck(closing)
	})
	s.stop()
	s.background.Wait()
	inParallel(slices.Collect(maps.Values(s.buckets)), s.Threads, s.roll)
	s.finisher.drain(closing)
	done()
	watcher.Wait()
	s.mounts.Close()
	if left := s.finisher.unfinished.Load(); left > 0 {
		s.log.Warn("files are left open; the next start will close them", zap.Int64("files", left), zap.String("journal", s.journal.path))
	}
	return s.journal.close()
}

// inParallel calls do for every item, with at most limit calls at a time.
func inParallel[T any](items []T, limit int, do func(T)) {
	var next atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
			do(items[i-1])
		}
	}
	var helpers sync.WaitGroup
	for range min(limit, len(items)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
