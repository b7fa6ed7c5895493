package rolling

import (
	"context"
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// full reports whether a file with that much in it must be rolled.
func (l *Limits) full(events, bodyBytes int64) bool {
	return l.Events > 0 && events >= l.Events || l.BodyBytes > 0 && bodyBytes >= l.BodyBytes
}

// fit returns how many of the events f takes before it is full.
func (l *Limits) fit(f *file, events []flume.Event) (count int) {
	if l.Events <= 0 && l.BodyBytes <= 0 {
		return len(events)
	}
	for bodyBytes := f.bodyBytes; count < len(events) && !l.full(f.events+int64(count), bodyBytes); count++ {
		bodyBytes += int64(len(events[count].Body))
	}
	return count
}

func (l *Limits) timed() bool { return l.Age > 0 || l.Idle > 0 }

// dueAt returns when a file must be rolled, if the limits are timed.
func (l *Limits) dueAt(opened, written time.Time) time.Time {
	byAge, byIdleness := opened.Add(l.Age), written.Add(l.Idle)
	if l.Age <= 0 || l.Idle > 0 && byIdleness.Before(byAge) {
		return byIdleness
	}
	return byAge
}

// rollInBackground rolls files when they are due, or when another sink is short of descriptors, until ctx ends.
func (w *Writer) rollInBackground(ctx context.Context) {
	// Files that fall due close together are rolled together.
	const shortestWait = 50 * time.Millisecond
	for {
		var alarm <-chan time.Time
		if w.config.Limits.timed() {
			alarm = time.After(max(time.Until(w.rollDue()), shortestWait))
		}
		select {
		case <-ctx.Done():
			return
		case <-w.share.OverShare:
			w.shrink()
		case <-alarm:
		}
	}
}

// rollDue rolls the files that are due, without holding up Write. It returns when the next can be, new ones included.
func (w *Writer) rollDue() (next time.Time) {
	due, next := w.takeDue(time.Now())
	defer w.closing.Store(0)
	w.rollAll(due)
	return next
}

func (w *Writer) takeDue(now time.Time) (due []*bucket, next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	next = w.config.Limits.dueAt(now, now)
	for key, b := range w.sorter.buckets {
		if at := w.config.Limits.dueAt(b.file.opened, b.file.written); !at.After(now) {
			due = append(due, b)
			delete(w.sorter.buckets, key)
		} else if at.Before(next) {
			next = at
		}
	}
	w.closing.Store(int64(len(due)))
	return due, next
}

func (w *Writer) shrink() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.makeRoom()
	w.share.Hold(int(w.open.Load()))
}

// makeRoom fits the buckets within Limits.OpenFiles and the writer's share of descriptors.
// It returns how many may be written at once.
func (w *Writer) makeRoom() (threads int) {
	// Besides the files that stay open, each thread may hold a surplus one, and a folder to sync.
	const perThread = 2
	allowed := min(len(w.sorter.buckets), w.config.Limits.OpenFiles)
	kept, threads := allowed, min(len(w.sorter.touched), w.config.Limits.Threads)
	wanted, closing := kept+perThread*threads, int(w.closing.Load())
	if granted := w.share.Reserve(wanted+closing) - closing; granted < wanted {
		threads = min(threads, max(1, granted/(2*perThread)))
		kept = min(kept, max(1, granted-perThread*threads))
	}
	if kept < allowed {
		w.env.Log.Warn("is closing files early, for lack of file descriptors; raise the agent's limit (ulimit -n)",
			zap.Int("buckets", len(w.sorter.buckets)), zap.Int("openFiles", kept))
	}
	w.keepOnly(kept)
	return threads
}

// keepOnly rolls the files written least recently, and then marks as surplus the batch's buckets that still do not fit.
func (w *Writer) keepOnly(kept int) {
	buckets := w.sorter.buckets
	excess := len(buckets) - kept
	if excess <= 0 {
		return
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Values(buckets)), func(b *bucket) bool { return b.count > 0 })
	slices.SortFunc(idle, func(a, b *bucket) int { return a.file.written.Compare(b.file.written) })
	idle = idle[:min(excess, len(idle))]
	for _, b := range idle {
		delete(buckets, b.key)
	}
	w.rollAll(idle)
	excess -= len(idle)
	// Buckets that have no file yet give way first.
	for _, hasFile := range []bool{false, true} {
		for _, b := range w.sorter.touched {
			if excess > 0 && (b.file != nil) == hasFile {
				b.surplus = true
				excess--
			}
		}
	}
}

func outOfDescriptors(verdict flume.EventError) bool {
	return errors.Is(verdict.Err, syscall.EMFILE) || errors.Is(verdict.Err, syscall.ENFILE)
}
