package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/balance"
	"flume-agent/internal/dfs"
	"flume-agent/internal/routine"
)

// finisher gives files their final names. It keeps at those that a crash or an
// outage left open, in the background, so that they never hold up new events.
type finisher struct {
	settings
	fileSystem func(root string) (dfs.FileSystem, error)
	journal    *journal
	log        *zap.Logger
	recovered  *atomic.Int64
	// unfinished counts the leftovers, those given up on included.
	unfinished *atomic.Int64
	// progressed is called for each file finished.
	progressed func()
	wake       routine.Signal
	onPanic    func(error)

	mu      sync.Mutex
	waiting []*leftover
}

// leftover is a file that nobody writes to any more, and that is not known to be closed.
type leftover struct {
	entry
	due             time.Time
	failures, polls int
}

// rename is the last step for a closed file.
func (f *finisher) rename(system dfs.FileSystem, e entry) error {
	for name := *e.Name; name.final() != name.InUse; name.Number++ {
		if err := system.Rename(name.InUse, name.final()); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	f.journal.forget(e)
	f.progressed()
	return nil
}

// add takes over a file, after that many failures to finish it.
func (f *finisher) add(e entry, failures int) {
	f.unfinished.Add(1)
	if l := (&leftover{entry: e, failures: failures}); failures == 0 || f.postpone(l) {
		f.requeue(l)
	}
	f.wake.Send()
}

func (f *finisher) requeue(l *leftover) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = append(f.waiting, l)
}

// postpone sets when to try l again after a failure, or reports that it has had all its tries.
func (f *finisher) postpone(l *leftover) bool {
	if f.RetryInterval <= 0 || f.CloseTries > 0 && l.failures >= f.CloseTries {
		f.log.Error("giving up on closing a file until the next start", zap.String("file", l.Name.InUse))
		return false
	}
	wait := f.RetryInterval
	if f.CloseTries <= 0 {
		wait = balance.Backoff{First: time.Second / 2, Max: wait}.After(l.failures)
	}
	l.due = time.Now().Add(wait)
	return true
}

// take removes the leftovers that are due by then, and says when the next of the others is.
func (f *finisher) take(by time.Time) (due []*leftover, next time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var later []*leftover
	for _, l := range f.waiting {
		if !l.due.After(by) {
			due = append(due, l)
		} else if later = append(later, l); next.IsZero() || l.due.Before(next) {
			next = l.due
		}
	}
	f.waiting = later
	return due, next
}

// run works until ctx ends.
func (f *finisher) run(ctx context.Context) {
	for ctx.Err() == nil {
		due, next := f.take(time.Now())
		if len(due) > 0 {
			inParallel(due, f.Threads, f.onPanic, f.attempt)
			continue
		}
		var alarm <-chan time.Time
		if !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-alarm:
		}
	}
}

// drain gives every leftover a last try, and waits until ctx ends for those that are being recovered.
func (f *finisher) drain(ctx context.Context) {
	const never = 200 * 365 * 24 * time.Hour
	for ctx.Err() == nil {
		all, _ := f.take(time.Now().Add(never))
		var busy atomic.Bool
		inParallel(all, f.Threads, f.onPanic, func(l *leftover) {
			if errors.Is(f.finish(l), dfs.ErrBusy) {
				busy.Store(true)
				f.requeue(l)
			}
		})
		if !busy.Load() {
			return
		}
		routine.Sleep(ctx, time.Second)
	}
}

func (f *finisher) attempt(l *leftover) {
	switch err := f.finish(l); {
	case err == nil:
	case errors.Is(err, dfs.ErrBusy):
		// Asking again restarts the recovery on Hadoop 2, so the waits must grow.
		l.polls++
		l.due = time.Now().Add(balance.Backoff{First: time.Second / 2, Max: 30 * time.Second}.After(l.polls))
		f.requeue(l)
	default:
		f.log.Warn("cannot close a file yet", zap.String("file", l.Name.InUse), zap.Error(err))
		if l.failures++; f.postpone(l) {
			f.requeue(l)
		}
	}
}

func (f *finisher) finish(l *leftover) error {
	system, err := f.fileSystem(l.Name.Root)
	if err != nil {
		return err
	}
	kept, err := f.mend(system, l.entry)
	if err == nil && kept {
		if err = f.rename(system, l.entry); err == nil {
			f.recovered.Add(1)
			f.log.Info("closed a file that was left open", zap.String("file", l.Name.InUse))
		}
	}
	// A file that is gone was renamed before the journal could say so, or never made.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil && l.Start > 0 {
		f.log.Warn("a file that was left open is no longer there; it was closed, moved or deleted", zap.String("file", l.Name.InUse))
	}
	if err != nil || !kept {
		f.journal.forget(l.entry)
	}
	f.unfinished.Add(-1)
	return nil
}

// mend closes a file and cuts off a torn write. It reports whether there is a file left to rename.
func (f *finisher) mend(system dfs.FileSystem, e entry) (kept bool, err error) {
	path := e.Name.InUse
	if !e.Owned {
		return false, removeIfEmpty(system, path)
	}
	if e.End == 0 && f.journal.complete(e) {
		return false, system.Remove(path)
	}
	size, err := system.Reclaim(path)
	if err != nil {
		return false, err
	}
	whole := size
	switch {
	case size < e.Start:
		f.log.Error("a file is shorter than what was written to it", zap.String("file", path), zap.Int64("missingBytes", e.Start-size))
	case size < e.End:
		whole = e.Start
	case f.journal.complete(e):
		whole = e.End
	}
	if whole == 0 {
		return false, system.Remove(path)
	}
	if whole < size {
		return true, system.Truncate(path, whole)
	}
	return true, nil
}

// removeIfEmpty is for a name that was claimed and never written to. If there is data, it is another writer's.
func removeIfEmpty(system dfs.FileSystem, path string) error {
	r, err := system.Open(path)
	if err != nil {
		return err
	}
	_, err = r.Read(make([]byte, 1))
	_ = r.Close()
	if errors.Is(err, io.EOF) {
		return system.Remove(path)
	}
	return err
}
