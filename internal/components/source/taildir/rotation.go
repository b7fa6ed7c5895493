package taildir

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"go.uber.org/zap"
)

// orphan is the progress in a content that its file no longer has.
type orphan struct {
	progress
	status
	origin *file
}

// restart has f, which has new content, read from its start, and leaves its progress for a copy to inherit.
func (t *tailer) restart(f *file) {
	t.truncations.Add(1)
	t.log.Info("a file was truncated or rewritten", zap.String("file", f.path), zap.Int64("offset", f.read.Offset))
	t.orphans = append(t.orphans, orphan{f.progress, f.status, f})
	t.discoveries++
	t.setProgress(f, progress{})
	f.size, f.claim, f.suspect, f.discovery = unknownSize, nil, nil, t.discoveries
	t.enqueue(f)
	t.saveSoon.Send()
}

// reconcile finds the files that went missing, and the heirs of truncated ones.
// It deals with all at once, since a rotation mostly moves many files.
func (t *tailer) reconcile() {
	for len(t.missing) > 0 || len(t.orphans) > 0 {
		t.sweep()
		t.findMissing()
		if len(t.orphans) > 0 {
			t.findHeirs()
		}
	}
}

// findMissing looks in its old folder for each closed file that has left its group.
func (t *tailer) findMissing() {
	missing := t.missing
	t.missing = nil
	// Twice, since a listing may miss a file that is renamed meanwhile.
	for range 2 {
		folders := strangers{tailer: t}
		missing = slices.DeleteFunc(missing, func(f *file) bool {
			return !f.departed || f.isOpen() || f.forgotten || t.locate(f, &folders)
		})
	}
	for _, f := range missing {
		if !f.forgotten {
			t.reportLoss(f.path, f.undelivered(f.size))
			t.forget(f)
		}
	}
}

// locate reports whether f has been found, or may yet be.
func (t *tailer) locate(f *file, folders *strangers) bool {
	folder := folders.in(filepath.Dir(f.path))
	s, ok := folder.byID[f.id]
	if folder.err != nil && !ok && !errors.Is(folder.err, fs.ErrNotExist) {
		return !t.usable(f, folder.err)
	}
	// The inode may have been reused. Without content to check, the name must speak for it.
	if !ok || f.head == (mark{}) && !isRotationOf(s.path, f.path) {
		return false
	}
	f.location = s.path
	if err := t.descriptors.open(f); err != nil {
		return !errors.Is(err, errMoved) && !t.usable(f, err)
	}
	if errors.Is(t.verify(f), errRewritten) {
		t.descriptors.close(f)
		return false
	}
	t.enqueue(f)
	return true
}

func (t *tailer) reportLoss(path string, unread int64) {
	if unread > 0 {
		t.lostBytes.Add(unread)
		t.log.Warn("the end of a file was gone before it could be delivered", zap.String("file", path), zap.Int64("bytes", unread))
	}
}

// findHeirs hands each orphan to the copy that was made of its file.
func (t *tailer) findHeirs() {
	for _, f := range slices.Clone(t.queue) {
		if !f.forgotten {
			t.refresh(f)
		}
	}
	// A copy is complete before its original is truncated, so this sweep sees the copies of all orphans so far.
	orphans := t.orphans
	t.orphans = nil
	t.sweep()
	unread := map[mark][]*file{}
	for _, f := range t.files {
		if f.unread() && (f.queued || f.suspect != nil) && t.peek(f) {
			unread[f.head] = append(unread[f.head], f)
		}
	}
	// Those that have read the most have the best evidence, and choose first.
	slices.SortFunc(orphans, func(a, b orphan) int { return cmp.Compare(b.read.Offset, a.read.Offset) })
	folders := strangers{tailer: t}
	for _, o := range orphans {
		if o.head == (mark{}) || !t.bequeath(o, unread[o.head]) && !t.bequeathOutside(o, &folders) {
			t.reportLoss(o.origin.path, o.undelivered(o.size))
		}
	}
}

// bequeath hands o to the candidate that shares the most with it, if any does.
func (t *tailer) bequeath(o orphan, candidates []*file) bool {
	var heir *file
	var best mark
	for _, f := range candidates {
		if f == o.origin || !f.unread() || len(candidates) > fewFiles && !isRotationOf(f.path, o.origin.path) {
			continue
		}
		if m, ok := t.lastShared(o, f); ok && (heir == nil || m.Offset > best.Offset) {
			heir, best = f, m
		}
	}
	if heir == nil {
		return false
	}
	t.log.Info("a copy goes on from where its original was truncated",
		zap.String("file", o.origin.path), zap.String("copy", heir.location), zap.Int64("offset", best.Offset))
	if o.advance(); o.abandoned() {
		o.progress = o.rewound()
	}
	if t.setProgress(heir, o.progress); best.Offset < o.read.Offset {
		t.record(heir, nil, best)
	}
	heir.predecessor, heir.discovery, o.origin.predecessor = nil, 0, heir
	t.enqueue(heir)
	return true
}

// lastShared returns the last point up to which f has what was read of o. That is
// before o's read mark if the original grew, and was read, after it was copied.
func (t *tailer) lastShared(o orphan, f *file) (last mark, ok bool) {
	if t.descriptors.open(f) != nil {
		return last, false
	}
	marks := slices.Concat([]mark{o.head, o.read, o.safe}, o.trail[:])
	if s := f.suspect; s != nil && s.original == o.origin && s.head == o.head {
		marks = append(marks, s.shared)
	}
	for i, m := range marks {
		// A file that is long enough to have the read mark, and lacks it, only starts alike.
		has, _ := f.content.has(m, &t.scratch)
		if !has && m.Offset <= f.size {
			return last, false
		}
		if has && i > 0 && m.Offset <= o.read.Offset && m.Offset > last.Offset {
			last = m
		}
	}
	return last, last.Offset > 0 || o.read.Offset == 0
}

// bequeathOutside looks for the copy among the files that no group takes, and reads the rest of it.
func (t *tailer) bequeathOutside(o orphan, folders *strangers) bool {
	for _, s := range folders.in(filepath.Dir(o.origin.path)).all {
		// An earlier rotation may start alike, so a file older than the original's last write must share more.
		plausible := s.modified >= o.modified || s.size >= o.read.Offset && o.read.Offset > o.head.Offset
		if !plausible || t.files[s.id] != nil || !isRotationOf(s.path, o.origin.path) {
			continue
		}
		f := t.follow(s.id, o.origin.group, o.origin.path)
		f.location, f.departed, f.status = s.path, true, s.status
		if t.bequeath(o, []*file{f}) {
			return true
		}
		t.forget(f)
	}
	return false
}
