package taildir

import (
	"bytes"
	"strings"
	"time"
)

// A copytruncate rotation writes a copy and then truncates the original. In
// between, the copy cannot be told from a new log that starts alike, except by
// what happens next. So a new file that repeats an older one is held back until
// it differs (it is read whole), the older one is truncated (it goes on from
// there), or nothing happens (it is read whole).

// suspicion is why a file is held back.
type suspicion struct {
	original *file
	head     mark
	// shared marks the end of the last whole line known to be in both.
	shared mark
	since  time.Time
}

const (
	// longestHold ends the wait for a file that keeps growing in step with another.
	longestHold = 30 * time.Second
	// slowDisk, in bytes a second, gives a large copy time to be written and synced.
	slowDisk = 32 << 20
	// fewFiles bounds the comparisons for one file, however many start alike.
	fewFiles = 4
)

// holdAsCopy reports whether the unread file f must wait, and arranges its next turn if so.
func (t *tailer) holdAsCopy(f *file) bool {
	if f.head == (mark{}) {
		return false
	}
	tail, err := f.content.before(f.size, new([markBytes]byte))
	if !t.usable(f, err) {
		return true
	}
	original := t.originalOf(f, markAfter(tail, f.size))
	if len(t.orphans) > 0 || len(t.missing) > 0 {
		t.enqueue(f) // It may be the heir of one of them.
		return true
	}
	if original == nil {
		return false
	}
	if f.suspect == nil {
		f.suspect = &suspicion{since: time.Now()}
	}
	f.suspect.original, f.suspect.head, f.suspect.shared = original, f.head, mark{}
	if i := bytes.LastIndexByte(tail, '\n'); i >= 0 {
		f.suspect.shared = markAfter(tail[:i+1], f.size-int64(len(tail)-i-1))
	}
	wait := min(quietTime-time.Since(f.changed), longestHold-time.Since(f.suspect.since))
	if wait += time.Duration(f.size/slowDisk) * time.Second; wait > 0 {
		t.enqueueIn(f, wait)
	}
	return wait > 0
}

// originalOf returns an older file that has f's head, and f's end at the same offset.
func (t *tailer) originalOf(f *file, end mark) *file {
	for _, other := range t.possibleOriginals(f) {
		if other == f || other.departed || !t.peek(other) || other.head != f.head || !f.mayBeCopyOf(other) {
			continue
		}
		if same, _ := other.content.has(end, &t.scratch); same {
			return other
		}
	}
	return nil
}

// mayBeCopyOf reports whether f came after other or, if the order is not known, is named after it.
func (f *file) mayBeCopyOf(other *file) bool {
	return other.discovery < f.discovery || strings.HasPrefix(f.path, other.path)
}

// possibleOriginals returns the files whose name f's name extends, and a few that start as f does.
func (t *tailer) possibleOriginals(f *file) (files []*file) {
	if f.suspect != nil {
		files = append(files, f.suspect.original)
	}
	for i := len(f.path) - 1; f.path[i] != '/'; i-- {
		if other := t.byPath[f.path[:i]]; other != nil {
			files = append(files, other)
		}
	}
	return append(files, t.byHead[f.head]...)
}
