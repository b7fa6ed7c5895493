package hdfs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
	"flume-agent/internal/routine"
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
	budget      *budget
	env         *components.Env
	log         *zap.Logger
	metrics     *metrics.Set
	counters    metrics.Sink

	journal    *journal
	finisher   *finisher
	openFiles  *atomic.Int64
	progress   atomic.Int64
	stop       context.CancelFunc
	background routine.Group
	share      *share
	// open counts this instance's open files, and closing those of them that have left their buckets.
	open, closing atomic.Int64
	// stuckAt is when a Write was last cut off, unless one has begun since.
	stuckAt time.Time

	mu sync.Mutex // rollOnTime runs beside Write.
	sorter
}

func (s *sink) Batching() components.Batching {
	return components.Batching{Size: s.BatchSize, Coalesce: true}
}

func (s *sink) Open(context.Context) error {
	journal := newJournal(s.journalDir, s.syncJournal)
	leftovers, err := journal.open()
	if dfs.DiskFull(err) {
		s.log.Warn("cannot write its journal until there is space", zap.Error(err))
	} else if err != nil {
		return errors.Join(err, journal.unlock())
	}
	s.share, s.background.OnPanic = s.budget.join(), s.env.Crash
	s.metrics.Declare(metrics.EventLostCount)
	s.journal, s.buckets = journal, map[bucketKey]*bucket{}
	s.openFiles = s.metrics.Gauge("OpenFileCount", "Files being written now.")
	s.finisher = &finisher{
		settings: s.settings, fileSystem: s.mounts.FileSystem, journal: journal, log: s.log,
		wake: routine.NewSignal(), onPanic: s.env.Crash, progressed: func() { s.progress.Add(1) },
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
	s.background.Go(func() { s.shareDescriptors(ctx) })
	if s.RollInterval > 0 || s.IdleTimeout > 0 {
		s.background.Go(func() { s.rollOnTime(ctx) })
	}
	return nil
}

func (s *sink) Write(ctx context.Context, events []event.Event) error {
	defer s.watch(ctx)()
	s.mu.Lock()
	defer s.mu.Unlock()
	leftovers, err := s.journal.open()
	for _, e := range leftovers {
		s.finisher.add(e, 0)
	}
	if err != nil {
		return err
	}
	failed := s.sort(events)
	inParallel(s.touched, s.makeRoom(), s.env.Crash, s.writeBucket)
	failed = s.gather(failed)
	if slices.ContainsFunc(failed, outOfDescriptors) {
		s.keepOnly(len(s.buckets) / 2) // The rest of the agent has taken more than was left for it.
	}
	s.share.hold(int(s.open.Load()))
	return failed.OrNil()
}

func outOfDescriptors(verdict components.EventError) bool {
	return errors.Is(verdict.Err, syscall.EMFILE) || errors.Is(verdict.Err, syscall.ENFILE)
}

var errPanicked = errors.New("the write ended in a panic")

func (s *sink) writeBucket(b *bucket) {
	returned := false
	defer func() {
		if !returned {
			b.failed = components.Verdicts(errPanicked, 0, len(b.events))
		}
	}()
	b.failed = s.deliver(b)
	returned = true
	if b.surplus {
		s.roll(b)
	}
}

// watch cuts off a Write that is stuck after ctx has ended; one that is going well may still finish.
// The function that it returns ends the watch, and lets the sink connect again.
func (s *sink) watch(ctx context.Context) (end func()) {
	s.stuckAt = time.Time{}
	writing, written := context.WithCancel(context.Background())
	watched := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		defer close(watched)
		s.background.Call(func() {
			if s.disconnectIfStuck(writing) {
				s.stuckAt = time.Now()
			}
		})
	})
	return func() {
		written()
		if !forget() {
			<-watched
			s.mounts.Reopen()
		}
	}
}

// disconnectIfStuck fails all calls to the cluster once no file has been
// written or finished for a while. It returns false if ctx ends first.
func (s *sink) disconnectIfStuck(ctx context.Context) bool {
	for before := s.progress.Load(); routine.Sleep(ctx, patience); before = s.progress.Load() {
		if s.progress.Load() == before {
			s.mounts.Close()
			return true
		}
	}
	return false
}

func (s *sink) Close() error {
	if time.Since(s.stuckAt) < patience {
		s.mounts.Close() // The stop has waited for this cluster once already.
	}
	closing, done := context.WithCancel(context.Background())
	watcher := routine.Group{OnPanic: s.env.Crash}
	watcher.Go(func() {
		defer done()
		s.disconnectIfStuck(closing)
	})
	s.stop()
	s.background.Wait()
	inParallel(slices.Collect(maps.Values(s.buckets)), s.Threads, s.env.Crash, s.roll)
	s.finisher.drain(closing)
	done()
	watcher.Wait()
	s.mounts.Close()
	s.share.leave()
	if left := s.finisher.unfinished.Load(); left > 0 {
		s.log.Warn("files are left open; the next start will close them", zap.Int64("files", left), zap.String("journal", s.journal.path))
	}
	return s.journal.close()
}

// inParallel calls do for every item, with at most limit calls at a time. A panic ends only its own call.
func inParallel[T any](items []T, limit int, onPanic func(error), do func(T)) {
	helpers := routine.Group{OnPanic: onPanic}
	var next atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
			helpers.Call(func() { do(items[i-1]) })
		}
	}
	for range min(limit, len(items)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
