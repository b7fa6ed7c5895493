package taildir

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A container's log may be rotated many times while the source does not look, and even before it has seen the container.
// Its rotations are read in order, so those after the last that has been begun are still to be read, whatever the pattern takes.

// followUnseen follows the rotations of f's log that are still to be read, and returns those that are new.
func (t *tailer) followUnseen(f *file) (found []*file) {
	log := t.originOf(f).log
	listed := listLog(log)
	if !slices.ContainsFunc(listed, t.isUnseen) {
		return nil
	}
	begun := t.begunOf(log)
	for _, e := range slices.Backward(listed) {
		if hasAny(e, begun...) {
			break
		}
		if t.isUnseen(e) {
			rotation := t.followNeighbour(e, &f.state, f.group)
			t.measure(rotation)
			t.enqueue(rotation)
			found = append(found, rotation)
		}
	}
	return found
}

// skipUnseen is skipToEnd for the log of the empty file f, in which nothing would otherwise count as begun.
func (t *tailer) skipUnseen(f *file) {
	for _, rotation := range t.followUnseen(f) {
		rotation.unchecked = &uncheckedOffset{offset: rotation.size, path: rotation.location}
		t.refresh(rotation)
	}
}

func (t *tailer) isUnseen(e entry) bool { return e.size > 0 && t.files[e.id] == nil }

// begunOf returns the contents of a log, followed or absent, that reading has reached.
func (t *tailer) begunOf(log string) (begun []*state) {
	for _, f := range t.files {
		if f.isBegun() && t.originOf(f).log == log {
			begun = append(begun, &f.state)
		}
	}
	for r := range t.absent.all {
		if r.cause != truncated && strings.HasPrefix(r.realPath(), log) && logOf(r.realPath()) == log {
			begun = append(begun, &r.state)
		}
	}
	return begun
}

// hasAny reports whether e has one of the contents. The inode of one that was deleted may be another file's by now.
func hasAny(e entry, contents ...*state) bool {
	head := headOf(e.path)
	return slices.ContainsFunc(contents, func(s *state) bool {
		if s.head == (mark{}) {
			return s.id == e.id // The position is from Flume, or from skipToEnd.
		}
		return s.head == head && (s.id.inode == e.id.inode || isGzipName(e.path))
	})
}

// listLog returns a log's file and its rotations, oldest first.
func listLog(log string) (listed []entry) {
	// A listing may miss a file that is renamed meanwhile, so two must agree.
	const tries = 5
	for try := range tries {
		before := listed
		listed = listLogOnce(log)
		if try > 0 && slices.EqualFunc(before, listed, func(a, b entry) bool { return a.id == b.id }) {
			break
		}
	}
	return listed
}

func listLogOnce(log string) (listed []entry) {
	names, _ := os.ReadDir(filepath.Dir(log)) // The folder may have gone with its container.
	for _, name := range names {
		if path := filepath.Join(filepath.Dir(log), name.Name()); path == log || rotationLabel(path, log) != "" {
			if e, err := lookUp(path, nil); err == nil {
				listed = append(listed, e)
			}
		}
	}
	slices.SortFunc(listed, func(a, b entry) int { return cmp.Or(compareNames(a.path, b.path, log), cmp.Compare(a.path, b.path)) })
	// While both exist, the plain file is the one that is complete.
	return slices.CompactFunc(listed, func(a, b entry) bool { return a.path == b.path+gzipExtension || b.path == a.path+gzipExtension })
}

// compareNames orders the files of a log by their paths: none, as of a deleted file, then falling numbers, rising dates, and the log's own.
func compareNames(a, b, log string) int {
	const none, number, date, own = 0, 1, 2, 3
	kindOf := func(path string) int {
		switch label := rotationLabel(path, log); {
		case path == log:
			return own
		case label == "":
			return none
		case isDate(label):
			return date
		}
		return number
	}
	first, second := rotationLabel(a, log), rotationLabel(b, log)
	if kindOf(a) == number && kindOf(b) == number {
		return cmp.Or(cmp.Compare(len(second), len(first)), cmp.Compare(second, first))
	}
	return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), compareDates(first, second))
}
