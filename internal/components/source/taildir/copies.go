package taildir

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
)

// A copytruncate rotation writes a copy and then truncates the original. In
// between, the copy cannot be told from a new log that starts alike, except by
// what happens next. So a new file that repeats an older one is held back until
// it differs (it is read whole), the older one is truncated (it goes on from
// there), or nothing happens (it is read whole).

// hold is why a file is held back.
type hold struct {
	original *file
	since    time.Time
}

const (
	// longestHold ends the wait for a file that keeps growing in step with another.
	longestHold = 30 * time.Second
	// slowDisk, in bytes a second, gives a large copy time to be written and synced.
	slowDisk = 32 << 20
	// fewFiles bounds the comparisons for one file, however many start alike.
	fewFiles = 4
)

// awaitOriginal finds the position of the unread file f, if it is the copy of a content that is
// gone. It reports whether f must wait for a file that is still there, and arranges its next turn if so.
func (t *tailer) awaitOriginal(f *file) bool {
	for f.unread() && f.predecessor != nil && t.replace(f.predecessor, f) {
		continue
	}
	for _, old := range t.departedWith(f.head) {
		if f.unread() && !t.giveWayToCopy(old) {
			t.replace(old, f)
		}
	}
	if f.forgotten || t.isUnreconciled() {
		t.enqueue(f)
		return true
	}
	if f.unread() && f.gzip != nil && t.holdAsArchive(f) {
		return true
	}
	if f.unread() {
		t.continueAbsent(f)
	}
	return f.unread() && f.gzip == nil && t.holdAsCopy(f)
}

// departedWith returns the departed files with that head, those that have been read the furthest first.
func (t *tailer) departedWith(head mark) (files []*file) {
	for f := range t.departures {
		if f.head == head {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Compare(b.read.Offset, a.read.Offset) })
	return files
}

// giveWayToCopy reports whether f was deleted, and a file that has all of it goes on in its place.
func (t *tailer) giveWayToCopy(f *file) bool {
	if !f.departed || f.forgotten {
		return false
	}
	// The file that took its name comes first, since the others may be copies of that one.
	for _, other := range slices.Concat([]*file{t.byPath[f.path]}, f.archives, t.byHead[f.head]) {
		if other != nil && t.replace(f, other) {
			return true
		}
	}
	return false
}

// replace has f go on in place of old, if old was deleted and f has all of it: as when rsync brings
// a longer copy, or gzip a compressed one. A file on a volume that was mounted again counts as such a copy.
func (t *tailer) replace(old, f *file) bool {
	if old == f || !old.departed || !t.peek(old) || !old.deleted && old.id.inode != f.id.inode {
		return false
	}
	end, err := old.endMark()
	if err != nil || end.Offset == 0 || !t.peek(f) || f.cutShort() || !f.unread() && !old.unread() {
		return false
	}
	sameStart := old.head == f.head || old.head == mark{}
	// Many files share a first line, and compression adds no second one.
	if f.gzip != nil && end.Offset <= old.head.Offset && f.length() > end.Offset {
		return false
	}
	// A uniform file that has been read is no more likely to be old's copy than an earlier rotation.
	if (f.uniform || old.uniform) && !f.unread() && old.id.inode != f.id.inode && f.location != old.location+gzipExtension {
		return false
	}
	if !sameStart || !old.absent(deleted).mayContinueIn(f, true) || !t.contains(f, end) || !t.contains(f, old.read.mark) {
		return false
	}
	earlier := old.predecessor
	if f.unread() {
		t.handOver(&old.state, f, old.read.mark)
	}
	t.forget(old)
	t.replaceInOrder(old, old.path, f)
	if earlier != f && f.unread() {
		f.predecessor = earlier
	}
	return true
}

func (f *file) endMark() (mark, error) {
	if f.gzip != nil {
		return f.end, nil
	}
	return f.content.markAt(f.length())
}

// endsInItsFirstLine reports whether f's end mark is what nothing but repeats of its first line would give.
// Every rotation of such a log matches every other, so its marks do not show a copy.
func (f *file) endsInItsFirstLine() bool {
	if f.head.Length == 0 || f.length() <= f.head.Offset {
		return false
	}
	end, endErr := f.endMark()
	line, err := f.content.readAt(make([]byte, f.head.Length), f.head.start())
	if endErr != nil || err != nil || len(line) == 0 {
		return false
	}
	skip := int((end.start() - f.head.start()) % int64(len(line)))
	return skip >= 0 && end.leads(bytes.Repeat(line, markBytes/len(line)+2)[skip:])
}

// holdAsArchive reports whether the gzip file f holds only what another file has. It then waits until that one is gone.
func (t *tailer) holdAsArchive(f *file) bool {
	original := t.originalOf(f, f.end)
	switch {
	case t.isUnreconciled():
		t.enqueue(f)
	case original == nil:
		f.hold = nil
		return false
	case f.deleted:
		t.forget(f)
	case t.replace(original, f):
		return false
	default:
		f.hold = &hold{original: original}
		if !f.cutShort() {
			t.noteCopy(original, f.end)
		}
		if !slices.Contains(original.archives, f) {
			original.archives = append(original.archives, f)
		}
		t.openFiles.close(f)
	}
	return true
}

// releaseArchives gives a turn to the gzip files that waited for f's content to go.
func (t *tailer) releaseArchives(f *file) {
	for _, archive := range f.archives {
		t.enqueue(archive)
	}
	f.archives = nil
}

// holdAsCopy reports whether the unread file f must wait, and arranges its next turn if so.
func (t *tailer) holdAsCopy(f *file) bool {
	if f.head == (mark{}) {
		return false
	}
	if !t.usable(f, t.openFiles.open(f)) {
		return true
	}
	tail, err := f.content.before(f.size, new([markBytes]byte))
	if !t.usable(f, err) {
		return true
	}
	original := t.originalOf(f, markAfter(tail, f.size))
	if t.isUnreconciled() {
		t.enqueue(f) // It may be the copy of a content that has just vanished.
		return true
	}
	if original == nil {
		return false
	}
	if f.hold == nil {
		f.hold = &hold{since: time.Now()}
	}
	f.hold.original = original
	if i := bytes.LastIndexByte(tail, '\n'); i >= 0 {
		t.noteCopy(original, markAfter(tail[:i+1], f.size-int64(len(tail)-i-1)))
	}
	wait := min(quietTime-time.Since(f.changed), longestHold-time.Since(f.hold.since))
	wait += time.Duration(f.size/slowDisk) * time.Second
	if wait > 0 {
		t.enqueueIn(f, wait)
	}
	return wait > 0
}

// noteCopy records how far another file repeats the original, which cannot be found out once that is truncated.
func (t *tailer) noteCopy(original *file, shared mark) {
	if shared.Offset > original.copied.Offset {
		original.copied = shared
		t.touch(original)
		t.saveSoon.Send()
	}
}

// originalOf returns an older file that has f's head, and f's end at the same offset.
func (t *tailer) originalOf(f *file, end mark) *file {
	// Many files share a first line, so for a gzip file with nothing else the name must speak.
	oneLine := f.gzip != nil && !f.cutShort() && (end.Offset <= f.head.Offset || f.uniform)
	for _, other := range t.possibleOriginals(f) {
		// The look may show that the other was truncated, or is a gzip file.
		if other == f || !f.mayBeCopyOf(other) || !t.peek(other) || oneLine && f.location != other.location+gzipExtension {
			continue
		}
		if other.head == f.head && f.mayBeCopyOf(other) && t.contains(other, end) {
			return other
		}
	}
	return nil
}

// mayBeCopyOf reports whether the names and the order of the two files allow that.
func (f *file) mayBeCopyOf(other *file) bool {
	switch {
	case other.gzip != nil && other.unread():
		return false
	case f.gzip != nil:
		// Of two gzip files, only one that was cut short is taken for a copy.
		return other.mayRotateTo(f.location) && (other.gzip == nil || f.cutShort())
	}
	return !other.departed && (other.discovery < f.discovery || strings.HasPrefix(f.path, other.path))
}

// possibleOriginals returns the files whose name f's name extends, and a few that start as f does.
func (t *tailer) possibleOriginals(f *file) (files []*file) {
	if f.hold != nil {
		files = append(files, f.hold.original)
	}
	for i := len(f.path) - 1; f.path[i] != '/'; i-- {
		if other := t.byPath[f.path[:i]]; other != nil {
			files = append(files, other)
		}
	}
	if f.gzip != nil {
		// Its original may have any name by now, and a gzip file comes seldom.
		return append(files, t.startingWith(f.head, f.end.Offset)...)
	}
	return append(files, t.byHead[f.head]...)
}

// startingWith returns all files with that head that may reach that far.
func (t *tailer) startingWith(head mark, length int64) (files []*file) {
	for _, f := range t.files {
		if f.head == head && (f.queued || f.end.Offset >= length) {
			files = append(files, f)
		}
	}
	return files
}
