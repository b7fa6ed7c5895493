package rolling

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/dfs"
)

// recovery finishes the files that a crash or an outage left open.
// It works in the background, so that they never hold up new events.
type recovery struct {
	config  Journal
	threads int
	journal *journal
	uploads *uploads
	env     *flume.Env
	// unfinished counts the leftovers, those given up on included.
	unfinished, recovered, repeats, progress *atomic.Int64

	wake       routine.Signal
	stop       context.CancelFunc
	background routine.Group

	mu      sync.Mutex
	waiting []*leftover
}

func startRecovery(config Config, journal *journal, uploads *uploads, env *flume.Env, progress *atomic.Int64) *recovery {
	ctx, stop := context.WithCancel(context.Background())
	r := &recovery{
		config: *config.Journal, threads: config.Limits.Threads, journal: journal, uploads: uploads, env: env,
		progress: progress, repeats: metrics.Repeats(env.Metrics),
		recovered:  env.Metrics.Counter("FileRecoveredCount", "Files closed and renamed after a crash or a failure."),
		unfinished: env.Metrics.Gauge("UnfinishedFileCount", "Files that a crash or a failure left open, and that are not yet renamed."),
		wake:       routine.NewSignal(), stop: stop, background: routine.Group{OnPanic: env.Crash},
	}
	r.unfinished.Store(0)
	r.background.Go(func() { r.run(ctx) })
	return r
}

// close returns how many files are left for the next start.
func (r *recovery) close(ctx context.Context) int64 {
	r.stop()
	r.background.Wait()
	r.drain(ctx)
	return r.unfinished.Load()
}

// leftover is a file that nobody writes to any more, and that is not known to be closed.
type leftover struct {
	entry
	due             time.Time
	failures, polls int
}

// rename is the last step for a closed file. A staged one gets its name by being uploaded.
func (r *recovery) rename(system dfs.FileSystem, e entry) error {
	if e.staged() {
		size, err := sizeOf(e)
		if err == nil {
			r.uploads.add(r.journal.noteClosed(e, size))
		}
		return err
	}
	for name := *e.Name; name.Final() != name.InUse; name.Number++ {
		r.journal.noteRenaming(e, true)
		if err := system.Rename(name.InUse, name.Final()); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			r.journal.noteRenaming(e, false)
			return err
		}
	}
	r.journal.forget(e)
	r.progress.Add(1)
	return nil
}

// sizeOf returns the size of a staged file that is closed. Unless it was mended that is known, even if something has moved it.
func sizeOf(e entry) (int64, error) {
	if e.count > 0 {
		return e.End, nil
	}
	info, err := os.Stat(e.Name.InUse)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// addAll takes over what an earlier run left. A file that is written in place has its
// first try at once, since a reader may go on to the next, and its name may be used again.
func (r *recovery) addAll(entries []entry) {
	for _, e := range entries {
		switch {
		case e.Closed != nil:
			r.uploads.add(e)
		case e.InPlace:
			r.unfinished.Add(1)
			r.attempt(&leftover{entry: e})
			r.wake.Send()
		case e.staged() || r.config.only == "":
			r.add(e, 0)
		}
	}
}

// add takes over a file, after that many failures to finish it.
func (r *recovery) add(e entry, failures int) {
	r.unfinished.Add(1)
	if l := (&leftover{entry: e, failures: failures}); failures == 0 {
		r.requeue(l)
	} else {
		r.postpone(l)
	}
	r.wake.Send()
}

func (r *recovery) requeue(l *leftover) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, l)
}

// postpone has l tried again after a failure, unless it has had all its tries.
func (r *recovery) postpone(l *leftover) {
	wait, tries := r.config.RetryInterval, r.config.Tries
	if wait <= 0 || tries > 0 && l.failures >= tries {
		r.env.Log.Error("giving up on closing a file until the next start", zap.String("file", l.Name.InUse))
		return
	}
	if tries <= 0 {
		wait = routine.Backoff{First: time.Second / 2, Max: wait}.After(l.failures)
	}
	l.due = time.Now().Add(wait)
	r.requeue(l)
}

// take removes the leftovers that are due by then, and says when the next of the others is.
func (r *recovery) take(by time.Time) (due []*leftover, next time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var later []*leftover
	for _, l := range r.waiting {
		if !l.due.After(by) {
			due = append(due, l)
			continue
		}
		later = append(later, l)
		if next.IsZero() || l.due.Before(next) {
			next = l.due
		}
	}
	r.waiting = later
	return due, next
}

// run works until ctx ends.
func (r *recovery) run(ctx context.Context) {
	for ctx.Err() == nil {
		due, next := r.take(time.Now())
		if len(due) > 0 {
			inParallel(due, r.threads, r.background.OnPanic, r.attempt)
			continue
		}
		var alarm <-chan time.Time
		if !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-alarm:
		}
	}
}

// drain gives every leftover a last try, and waits until ctx ends for those that are being recovered.
func (r *recovery) drain(ctx context.Context) {
	const never = 200 * 365 * 24 * time.Hour
	for ctx.Err() == nil {
		all, _ := r.take(time.Now().Add(never))
		var busy atomic.Bool
		inParallel(all, r.threads, r.background.OnPanic, func(l *leftover) {
			if err := r.finish(l); errors.Is(err, dfs.ErrBusy) {
				busy.Store(true)
				r.requeue(l)
			}
		})
		if !busy.Load() {
			return
		}
		routine.Sleep(ctx, time.Second)
	}
}

func (r *recovery) attempt(l *leftover) {
	switch err := r.finish(l); {
	case err == nil:
	case errors.Is(err, dfs.ErrBusy):
		// Asking again restarts the recovery on Hadoop 2, so the waits must grow.
		l.polls++
		l.due = time.Now().Add(routine.Backoff{First: time.Second / 2, Max: 30 * time.Second}.After(l.polls))
		r.requeue(l)
	default:
		r.env.Log.Warn("cannot close a file yet", zap.String("file", l.Name.InUse), zap.Error(err))
		l.failures++
		r.postpone(l)
	}
}

func (r *recovery) finish(l *leftover) error {
	root := l.Name.Root
	if l.staged() {
		root = dfs.LocalRoot
	}
	system, err := r.config.FileSystem(root)
	if err != nil {
		return err
	}
	kept, err := r.mend(system, l.entry)
	if err == nil && kept {
		if err = r.rename(system, l.entry); err == nil {
			r.recovered.Add(1)
			r.env.Log.Info("closed a file that was left open", zap.String("file", l.Name.InUse))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A file that is gone may never have been written, or have been renamed before the journal could say so.
	if err != nil && l.hadEvents() && !l.InPlace && !l.Renaming && !exists(system, l.Name.Final()) {
		r.env.Lose(flume.Loss{Reason: flume.Deleted}, "a file that was left open is gone; its events are lost unless it was moved",
			zap.String("file", l.Name.InUse))
	}
	if err != nil || !kept {
		r.journal.forget(l.entry)
	}
	r.unfinished.Add(-1)
	return nil
}
