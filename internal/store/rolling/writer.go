package rolling

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/descriptors"
)

// Writer is one sink's files. Write and Close must not overlap.
type Writer struct {
	config   Config
	env      *flume.Env
	counters metrics.Sink
	finisher finisher
	// journaled says that the finisher keeps a journal.
	journaled bool
	share     *descriptors.Share

	// open counts the open files, and closing those of them that have left their buckets.
	open, closing atomic.Int64
	progress      atomic.Int64

	stop       context.CancelFunc
	background routine.Group

	mu     sync.Mutex // rollInBackground runs beside Write.
	sorter *sorter
}

// Open returns a writer that logs and counts in env. It settles with the channel what the journal lists, and begins to finish it.
// A full disk is no error here: Write fails until there is space.
func Open(config Config, env *flume.Env) (*Writer, error) {
	return openWithin(descriptors.ForSinks(), config, env)
}

func openWithin(budget *descriptors.Budget, config Config, env *flume.Env) (*Writer, error) {
	w := &Writer{config: config, env: env, counters: metrics.SinkOf(env.Metrics), sorter: newSorter(config)}
	w.finisher = inPlace{config.FileSystem, w.counters, env.Log}
	if config.Journal == nil && env.Queue != nil {
		config.Journal = inPlaceJournal(config.FileSystem, env.Queue)
	}
	if w.journaled = config.Journal != nil; w.journaled {
		renamer, err := openRenamer(config, env, &w.progress)
		if err != nil {
			return nil, err
		}
		if w.finisher = renamer; config.Journal.Uploads.Stage {
			w.finisher = stager{renamer, config.Journal.Uploads.To}
		}
	}
	metrics.Declare(env.Metrics, metrics.EventLostCount)
	ctx, stop := context.WithCancel(context.Background())
	w.share, w.stop, w.background.OnPanic = budget.Join(), stop, env.Crash
	w.background.Go(func() { w.rollInBackground(ctx) })
	return w, nil
}

// Write is a flume.Sink's. A bucket that cannot be written fails its own events only.
func (w *Writer) Write(events []flume.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.write(events)
	if foundDiskFull(err) {
		w.freeDisk()
	}
	return err
}

func (w *Writer) write(events []flume.Event) error {
	if err := w.finisher.prepare(); err != nil {
		return err
	}
	var ids flume.Ranges
	if w.env.Queue != nil {
		ids = w.env.Queue.Ranges()
	}
	failed, err := w.sorter.sort(events, ids)
	if err != nil {
		_ = w.sorter.collectVerdicts(nil) // No bucket has a verdict yet.
		return err
	}
	inParallel(w.sorter.touched, w.makeRoom(), w.env.Crash, w.writeBucket)
	w.finisher.conclude()
	failed = w.sorter.collectVerdicts(failed)
	if slices.ContainsFunc(failed, outOfDescriptors) {
		w.keepOnly(len(w.sorter.buckets) / 2) // The rest of the agent has taken more than was left for it.
	}
	w.share.Hold(int(w.open.Load()))
	return failed.OrNil()
}

// Progress returns a number that grows whenever a file is written or renamed. It may be called at any time.
func (w *Writer) Progress() int64 { return w.progress.Load() }

// Close finishes every file. It waits for those that the file system is still
// recovering until ctx ends, and the journal keeps what is left for the next start.
func (w *Writer) Close(ctx context.Context) error {
	defer w.share.Leave()
	w.stop()
	w.background.Wait()
	w.rollAll(slices.Collect(maps.Values(w.sorter.buckets)))
	return w.finisher.close(ctx)
}

// inParallel calls do for every item, with at most limit calls at a time. A panic ends only its own call.
func inParallel[T any](items []T, limit int, onPanic func(error), do func(T)) {
	if limit <= 1 || len(items) <= 1 {
		guard := routine.Group{OnPanic: onPanic}
		for _, item := range items {
			guard.Call(func() { do(item) })
		}
		return
	}
	workers := routine.Group{OnPanic: onPanic}
	var next atomic.Int64
	for range min(limit, len(items)) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
				workers.Call(func() { do(items[i-1]) })
			}
		})
	}
	workers.Wait()
}
