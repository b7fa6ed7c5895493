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
// So is the rest of one that went out of sight, as when the pattern was changed from the links to their targets.

// followUnseen follows the rotations of f's log that are still to be read, and returns those that are new.
func (t *tailer) followUnseen(f *file) (found []*file) {
	log := t.originOf(f).log
	listed := listLog(log)
	if !slices.ContainsFunc(listed, t.isUnseen) {
		return nil
	}
	begun, absent, reached := t.begunOf(log), t.absentOf(log), false
	for _, e := range slices.Backward(listed) {
		if reached && !slices.ContainsFunc(absent, (*absentFile).isInterrupted) {
			break
		}
		head := headOf(e.path)
		var r *absentFile
		if i := slices.IndexFunc(absent, func(r *absentFile) bool { return r.isIn(e, head) }); i >= 0 {
			r = absent[i]
		}
		isFollowed := slices.ContainsFunc(begun, func(s *state) bool { return s.isIn(e, head) })
		wanted := !reached && (r == nil || r.mayHaveGrownTo(e)) || r != nil && r.isInterrupted()
		reached = reached || isFollowed || r != nil && (r.isBegun() || !r.isInterrupted())
		if isFollowed || !wanted || !t.isUnseen(e) {
			continue
		}
		// Its turn finds a remembered position by the content.
		if r != nil && !r.isBegun() {
			t.absent.remove(r)
		}
		rotation := t.followNeighbour(e, &f.state, f.group)
		t.measure(rotation)
		t.enqueue(rotation)
		found = append(found, rotation)
	}
	return found
}

// isInterrupted reports whether reading may have stopped short of the end, at a position that the content can be checked against.
func (r *absentFile) isInterrupted() bool { return r.cause == outOfSight && r.unchecked == nil }

// mayHaveGrownTo reports whether a rotation was perhaps finished too soon. A runtime writes to it until it has opened the next file.
func (r *absentFile) mayHaveGrownTo(e entry) bool {
	return r.cause == renamed && r.gzip == nil && (isGzipName(e.path) || e.size > r.known())
}

// skipUnseen is skipToEnd for the log of the empty file f, in which nothing would otherwise count as begun.
func (t *tailer) skipUnseen(f *file) {
	for _, rotation := range t.followUnseen(f) {
		rotation.unchecked = &uncheckedOffset{offset: rotation.size, path: rotation.location}
		t.refresh(rotation)
	}
}

func (t *tailer) isUnseen(e entry) bool { return e.size > 0 && t.files[e.id] == nil }

// begunOf returns the followed contents of a log that reading has reached.
func (t *tailer) begunOf(log string) (begun []*state) {
	for _, f := range t.files {
		if f.isBegun() && t.originOf(f).log == log {
			begun = append(begun, &f.state)
		}
	}
	return begun
}

// absentOf returns the remembered positions in a log's rotations, the furthest first.
func (t *tailer) absentOf(log string) (absent []*absentFile) {
	for r := range t.absent.all {
		if r.cause != truncated && strings.HasPrefix(r.realPath(), log) && logOf(r.realPath()) == log {
			absent = append(absent, r)
		}
	}
	slices.SortFunc(absent, func(a, b *absentFile) int { return cmp.Compare(b.read.Offset, a.read.Offset) })
	return absent
}

// unreadLogs returns the logs of containers that have a file which has not been begun.
// Only the remembered positions then say which of their rotations have been read.
func (t *tailer) unreadLogs() map[string]bool {
	if t.Format != containerFormat {
		return nil
	}
	logs := map[string]bool{}
	for _, f := range t.files {
		if f.unread() {
			logs[t.originOf(f).log] = true
		}
	}
	return logs
}

// isArchived reports whether a container's deleted file lives on as a compressed rotation.
func (t *tailer) isArchived(f *file) bool {
	return t.Format == containerFormat && isGzipName(f.pathIn(listLog(logOf(f.realPath()))))
}

// isIn reports whether e, which has that head, has the content. The inode of one that was deleted may be another file's by now.
func (s *state) isIn(e entry, head mark) bool {
	if s.head == (mark{}) {
		return s.id == e.id // The position is from Flume, or from skipToEnd.
	}
	return s.head == head && (s.id.inode == e.id.inode || isGzipName(e.path))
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
