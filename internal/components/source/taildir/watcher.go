package taildir

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"
)

// Sweeps are spaced by the number of files, so that their share of a core does not grow with it.
const (
	idleGapPerFile   = time.Millisecond
	urgentGapPerFile = 20 * time.Microsecond
	leastSweepGap    = 10 * time.Millisecond
	// leastIdleGap keeps an idle agent cheap when its config asks for the fast polling that Flume needed.
	leastIdleGap = 250 * time.Millisecond
	// measureDelay is how long a written file may wait for its turn before its length is noted.
	measureDelay = 20 * time.Millisecond
)

// watcher tells a tailer of changes: at once where the kernel gives notice, and by sweeps where it does not.
type watcher struct {
	tailer *tailer
	// kernel is nil if it has no notifications to give.
	kernel *fsnotify.Watcher
	wild   bool
	warned bool
}

func newWatcher(t *tailer) *watcher {
	w := &watcher{tailer: t, wild: slices.ContainsFunc(t.groups, func(g *group) bool { return g.wild })}
	var err error
	w.kernel, err = fsnotify.NewWatcher()
	if err != nil {
		w.warn(err)
		return w
	}
	t.watch = func(path string) {
		// A sweep reports a folder that is absent.
		if err := w.kernel.Add(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.warn(err, zap.String("path", path))
		}
	}
	return w
}

func (w *watcher) warn(err error, fields ...zap.Field) {
	if !w.warned {
		w.warned = true
		w.tailer.log.Warn("cannot get notice of changes, and will find them by polling; see the fs.inotify limits",
			append(fields, zap.Error(err))...)
	}
}

func (w *watcher) run(ctx context.Context) error {
	var notices <-chan fsnotify.Event
	var overflows <-chan error
	if w.kernel != nil {
		notices, overflows = w.kernel.Events, w.kernel.Errors
	}
	t := w.tailer
	backoff := min(t.Increment, t.Max)
	sweep := time.NewTimer(backoff)
	defer sweep.Stop()
	var measure <-chan time.Time
	for soon := t.sweepSoon; ; {
		select {
		case <-ctx.Done():
			return nil
		case notice := <-notices:
			w.handle(notice)
			if measure == nil {
				measure = time.After(measureDelay)
			}
		case <-measure:
			measure = nil
			w.measure()
		case <-t.openFiles.share.OverShare:
			w.shrink()
		case <-overflows:
			t.sweepSoon.Send()
		case <-soon:
			soon = nil
			sweep.Reset(w.gap(0, urgentGapPerFile))
		case <-sweep.C:
			soon = t.sweepSoon
			if w.sweep() {
				backoff = min(t.Increment, t.Max)
				sweep.Reset(w.gap(backoff, urgentGapPerFile))
			} else {
				backoff = min(backoff+t.Increment, t.Max)
				sweep.Reset(w.gap(max(backoff, leastIdleGap), idleGapPerFile))
			}
		}
	}
}

func (w *watcher) gap(backoff, perFile time.Duration) time.Duration {
	w.tailer.mu.Lock()
	defer w.tailer.mu.Unlock()
	return max(backoff, leastSweepGap, time.Duration(len(w.tailer.files)+len(w.tailer.absent.awaited))*perFile)
}

func (w *watcher) sweep() (news bool) {
	w.tailer.mu.Lock()
	defer w.tailer.mu.Unlock()
	return w.tailer.sweep()
}

func (w *watcher) measure() {
	w.tailer.mu.Lock()
	defer w.tailer.mu.Unlock()
	w.tailer.measureWritten()
}

func (w *watcher) shrink() {
	w.tailer.mu.Lock()
	defer w.tailer.mu.Unlock()
	w.tailer.openFiles.shrink()
}

func (w *watcher) handle(notice fsnotify.Event) {
	t := w.tailer
	if w.wild && notice.Has(fsnotify.Create) && isFolder(notice.Name) {
		t.sweepSoon.Send()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch notice.Op {
	case fsnotify.Write:
		t.noticeWrite(notice.Name)
	case fsnotify.Remove:
		t.noticeRemoval(notice.Name)
	default:
		t.noticeName(notice.Name)
	}
}

func (w *watcher) close() error {
	if w.kernel == nil {
		return nil
	}
	return w.kernel.Close()
}
