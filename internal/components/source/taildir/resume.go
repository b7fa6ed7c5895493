package taildir

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"
)

// resume takes up the files of the predecessor, which may be nil, and of the position file, and finds the rest.
func (t *tailer) resume(predecessor *tailer) error {
	saved, err := t.load()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.openFiles.share = t.budget.Join()
	// Without earlier marks, the clock keeps the generations apart from those of any journal or cursor that is left.
	t.keeper.generation.Store(cmp.Or(saved.generation, time.Now().UnixMicro()))
	if predecessor != nil {
		t.takeOver(predecessor)
	}
	if predecessor == nil || predecessor.PositionFile != t.PositionFile {
		t.restoreSaved(saved, predecessor)
	}
	t.expireAbsent()
	t.restoreAwaited()
	restored := t.discoveries
	t.sweep()
	for _, f := range slices.SortedFunc(maps.Values(t.files), oldestFirst) {
		// Even in a new group, a file is all news if it took a known file's name, or another group was running on it.
		isNews := f.predecessor != nil || predecessor != nil && predecessor.groupOf(f.path) != nil
		if t.SkipToEnd && !t.started[f.group.name] && f.discovery > restored && !isNews && !t.damaged {
			if e, err := lookUp(f.path, nil); err == nil && e.id == f.id {
				if e.size == 0 && t.Format == containerFormat {
					t.skipUnseen(f)
				}
				f.unchecked = &uncheckedOffset{offset: e.size, path: f.path}
			}
		}
		t.enqueue(f)
	}
	for _, g := range t.groups {
		t.started[g.name] = true
	}
	if predecessor == nil {
		t.voidUnfinished()
	}
	return nil
}

func oldestFirst(a, b *file) int {
	return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(a.path, b.path))
}

func (t *tailer) takeOver(predecessor *tailer) {
	predecessor.mu.Lock()
	defer predecessor.mu.Unlock()
	t.discoveries, t.started = predecessor.discoveries, maps.Clone(predecessor.started)
	t.keeper.generation.Store(max(t.keeper.generation.Load(), predecessor.keeper.generation.Load()))
	for r := range predecessor.absent.all {
		t.remember(r)
	}
	for _, old := range predecessor.files {
		g := t.groupOf(old.path)
		if g == nil {
			t.leave(old)
			predecessor.openFiles.close(old)
			continue
		}
		f := t.followFrom(old.state, g)
		f.location, f.formerly, f.unlinked, f.discovery, f.zeros = old.location, old.formerly, old.unlinked, old.discovery, old.zeros
		if old.isOpen() {
			t.openFiles.adopt(f, old.content.File)
			old.content = content{}
		}
		if f.formerly != nil {
			t.unproven = append(t.unproven, f)
		}
		if old.departed {
			t.depart(f)
		}
		if predecessor.byPath[f.path] == old {
			t.byPath[f.path] = f
		}
	}
	for id, f := range t.files {
		old := predecessor.files[id]
		if old.predecessor != nil {
			f.predecessor = t.files[old.predecessor.id]
		}
		if old.hold != nil && t.files[old.hold.original.id] != nil {
			h := *old.hold
			h.original = t.files[h.original.id]
			f.hold = &h
		}
	}
}

// leave deals with a file of the predecessor that no group takes any more.
func (t *tailer) leave(old *file) {
	if old.deleted && !t.isArchived(old) {
		t.remember(old.absent(deleted))
	} else {
		t.rememberOutOfSight(old.proven())
	}
}

// restoreSaved takes up what the state files say, of all but the files that the predecessor knows better.
func (t *tailer) restoreSaved(saved savedState, predecessor *tailer) {
	for _, name := range saved.groups {
		t.started[name] = true
	}
	for _, r := range saved.records {
		switch known := r.state(); {
		case r.Pos < 0, predecessor != nil && predecessor.groupOf(r.File) != nil:
		case r.isAbsent():
			t.remember(&absentFile{known, r.Cause, r.Since})
		case t.groupOf(known.path) != nil && t.isInSight(&known):
			t.restore(known)
		default:
			t.rememberOutOfSight(known)
		}
	}
}

// restore follows the file that s describes, unless its inode is followed already.
func (t *tailer) restore(s state) bool {
	if s.target == "" {
		// Flume and earlier releases did not save where a link led.
		if target, err := filepath.EvalSymlinks(s.path); err == nil && target != s.path {
			e, _ := lookUp(s.path, nil)
			s.target, s.link = target, e.link
		}
	}
	// Device numbers change with a reboot or remount, so the device is the one that the path is on now.
	if folder, err := os.Stat(filepath.Dir(s.realPath())); err == nil {
		s.id.device, s.folder = statusOf(folder).id.device, statusOf(folder).id.inode
	}
	if info, err := os.Stat(s.realPath()); err == nil {
		s.id.device = statusOf(info).id.device
	}
	if t.files[s.id] != nil {
		return false
	}
	s.size = unknownSize
	f := t.followFrom(s, t.groupOf(s.path))
	// A file and its earlier rotations share a path. Whichever is there now takes it back in the next sweep.
	if t.byPath[s.path].isAt(s.path) {
		t.depart(f)
	} else {
		t.byPath[s.path] = f
	}
	return true
}

func (t *tailer) followFrom(s state, g *group) *file {
	f := t.follow(s.id, g, s.path)
	f.state = s
	t.setProgress(f, s.progress)
	return f
}

// checkOffset moves f to its unchecked offset, unless that is plainly for another content.
func (t *tailer) checkOffset(f *file) error {
	u, at := f.unchecked, f.end
	if u.packed && f.cutShort() && f.ending != finished {
		return nil
	}
	if !u.packed {
		before, err := f.content.before(u.offset, &t.scratch)
		if err != nil {
			return err
		}
		// Under another name the inode may have been reused, so the offset must at least fall between lines.
		moved := f.location != u.path && f.location != f.target && len(before) > 0 && !f.encoding.isUTF16()
		at = markAfter(before, u.offset)
		if u.offset > f.length() || moved && before[len(before)-1] != '\n' {
			t.log.Info("a saved position does not fit its file; reading from the start",
				zap.String("file", f.location), zap.Int64("position", u.offset))
			at = mark{}
		}
	}
	t.setProgress(f, f.at(point{mark: at}))
	return nil
}
