package taildir

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"
)

// The rotations of a container's log are one text, so each is begun only when those before it have been read.

// settleTime is how long a rotated file is given for the writes that were under way when the runtime opened the next.
const settleTime = 200 * time.Millisecond

// sequel is what a file's last turn found out about the later rotations of its log.
type sequel struct {
	// continued says that there is one that has not been begun, and awaited that it has a line, and so will inherit.
	continued, awaited bool
	// heir is that one, if it has to wait for this turn.
	heir *file
	// searched says that the folder has been searched for them since the file departed.
	searched bool
	// began is the time in the file's own first line, which has that head.
	began struct {
		head mark
		time int64
	}
}

// awaitRotations reports whether f must wait for an earlier rotation, and arranges its next turn if so.
// If it need not, it inherits what waits in the one before it.
func (t *tailer) awaitRotations(f *file) bool {
	f.continued, f.awaited, f.heir = false, false, nil
	if f.unread() || f.departed && !f.searched {
		t.followUnseen(f)
	}
	f.searched = f.departed
	if !f.unread() && (t.isLive(f) || f.read.earliest() >= f.length()) {
		return false
	}
	all := t.rotationsOf(f)
	at := slices.Index(all, f)
	if at < 0 || t.isUnreconciled() {
		t.enqueue(f)
		return true
	}
	// Text that is passed on past a file that has been begun would end up in the wrong event.
	isNext := !slices.ContainsFunc(all[at+1:], (*file).isBegun)
	if f.unread() && f.length() > 0 && at > 0 {
		if slices.ContainsFunc(all[:at], (*file).mayGiveMore) {
			t.enqueueIn(f, settleTime)
			return true
		}
		if isNext && f.inherited == nil && f.head != (mark{}) && !t.inheritFrom(all[:at], f) {
			t.enqueueIn(f, settleTime)
			return true
		}
	}
	if f.continued = isNext && at+1 < len(all); f.continued {
		i := slices.IndexFunc(all[at+1:], func(later *file) bool { return later.head != mark{} })
		if f.awaited = i >= 0; f.awaited && f.isSettled() {
			f.ending = finished
			if f.read.Offset < f.length() {
				f.heir = all[at+1+i]
			}
		}
	}
	return false
}

// inheritFrom reports whether f has what waits in the last of the earlier files that has any lines.
func (t *tailer) inheritFrom(earlier []*file, f *file) bool {
	for _, last := range slices.Backward(earlier) {
		if !last.read.hasWaiting() {
			if last.length() > 0 {
				break
			}
			continue
		}
		if !t.usable(last, t.openFiles.open(last)) {
			return false
		}
		j, err := t.joinerOf(last)
		if !t.usable(last, err) {
			return false
		}
		t.inherit(f, last, j)
		break
	}
	return true
}

// isLive reports whether f was last seen as the file that the container writes to.
func (t *tailer) isLive(f *file) bool { return !f.departed && t.originOf(f).log == f.realPath() }

func (p *progress) isBegun() bool { return !p.unread() || p.inherited != nil }

func (f *file) isSettled() bool { return f.gzip != nil || f.seen.Sub(f.changed) >= settleTime }

// mayGiveMore reports whether f has lines to read that can be read, or may yet get some.
func (f *file) mayGiveMore() bool {
	f.advance()
	return !f.isSettled() || f.abandoned() || f.read.Offset < f.length() && !f.zeros.trailing
}

// rotationsOf returns f and the other readable files of its log, oldest first. Copies that are held back or unfinished are left out.
func (t *tailer) rotationsOf(f *file) []*file {
	all, log := []*file{f}, t.originOf(f).log
	for _, other := range t.files {
		if other != f && other.hold == nil && !other.failing && t.originOf(other).log == log {
			all = append(all, other)
		}
	}
	if len(all) == 1 {
		return all
	}
	began := make(map[*file]int64, len(all))
	all = slices.DeleteFunc(all, func(other *file) bool {
		if other != f && !t.peek(other) || !t.usable(other, t.openFiles.open(other)) {
			return true
		}
		began[other] = t.beginning(other)
		return other != f && (other.encoding == unreadable || other.cutShort())
	})
	live, _ := lookUp(log, nil) // A rotation may not have been noticed yet.
	listed := sync.OnceValue(func() []entry { return listLog(log) })
	slices.SortFunc(all, func(a, b *file) int {
		switch {
		case a.id == live.id:
			return 1
		case b.id == live.id:
			return -1
		case began[a] != began[b]:
			return cmp.Compare(began[a], began[b])
		}
		byName := compareNames(a.pathIn(listed()), b.pathIn(listed()), log)
		return cmp.Or(byName, cmp.Compare(a.modified, b.modified), cmp.Compare(a.id.inode, b.id.inode))
	})
	return all
}

// pathIn returns the path of the entry that is f, or else of the one that it was compressed into, if there is any.
func (f *file) pathIn(listed []entry) string {
	i := slices.IndexFunc(listed, func(e entry) bool { return e.id == f.id })
	if i < 0 {
		i = slices.IndexFunc(listed, func(e entry) bool { return f.isIn(e, headOf(e.path)) })
	}
	if i < 0 {
		return ""
	}
	return listed[i].path
}

// beginning returns the time in the first line of the open file f, or 0. Unlike the file's times, compression keeps it.
func (t *tailer) beginning(f *file) int64 {
	if f.began.head != f.head {
		if f != t.unpacking {
			defer f.content.gzip.release()
		}
		// Docker's time comes after 16 KiB of text, in which a byte may take six.
		first, _ := f.content.readAt(make([]byte, min(f.length(), 128<<10)), f.head.start())
		f.began.head, f.began.time = f.head, 0
		if line := t.parser.Parse(first[:bytes.IndexByte(first, '\n')+1]); line != nil {
			f.began.time = line.Time
		}
	}
	return f.began.time
}
