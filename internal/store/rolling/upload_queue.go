package rolling

import (
	"slices"
	"time"

	"flume-agent/internal/routine"
)

var uploadBackoff = routine.Backoff{First: time.Second / 4, Max: 10 * time.Second}

// staged is a file in staging.
type staged struct {
	// entry and tried are the uploader's, and the rest is guarded by uploads.mu.
	entry
	// tried says that the destination may have the file, or parts of it.
	tried bool

	// charge is what it counts for in the limit once it is closed.
	size, charge int64
	started      time.Time
	failures     int
	due          time.Time
}

// queue is the files that wait for one destination. While that fails, only one at a time tries it.
type queue struct {
	waiting           []*staged
	running, failures int
	due               time.Time
}

// take removes the file to try next, or else returns when there will be one. So that files which are refused cannot hold
// up the others, those that have not failed come first: the oldest of them, but after a failure the newest.
func (q *queue) take(now time.Time) (f *staged, due time.Time) {
	if q.due.After(now) {
		return nil, q.due
	}
	i := -1
	for j, f := range q.waiting {
		if f.failures == 0 {
			if i = j; q.failures == 0 {
				break
			}
		}
	}
	if i < 0 {
		first := slices.MinFunc(q.waiting, func(a, b *staged) int { return a.due.Compare(b.due) })
		if first.due.After(now) {
			return nil, first.due
		}
		i = slices.Index(q.waiting, first)
	}
	f = q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return f, now
}

// putBack follows a failure, which f and q have counted.
func (q *queue) putBack(f *staged) {
	f.due, q.due = time.Now().Add(uploadBackoff.After(f.failures)), time.Now().Add(uploadBackoff.After(q.failures))
	q.waiting = append(q.waiting, f)
}

// hurry ends all waits.
func (q *queue) hurry() {
	q.failures, q.due = min(q.failures, 1), time.Time{}
	for _, f := range q.waiting {
		f.due = time.Time{}
	}
}
