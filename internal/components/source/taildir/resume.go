package taildir

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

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
	if predecessor != nil {
		t.inherit(predecessor)
	}
	for _, s := range saved {
		if predecessor == nil || predecessor.groupOf(s.File) == nil {
			t.restore(s)
		}
	}
	restored := t.discoveries
	t.sweep()
	for _, f := range slices.SortedFunc(maps.Values(t.files), oldestFirst) {
		// A file that took a known file's name, or is new in a group that was running, is all news.
		isNews := f.predecessor != nil || predecessor != nil && predecessor.groupOf(f.path) != nil
		if t.SkipToEnd && f.discovery > restored && !isNews && !t.damaged {
			if s, err := sight(f.path, nil); err == nil && s.id == f.id {
				f.claim = &claim{s.size, f.path}
			}
		}
		t.enqueue(f)
	}
	return nil
}

func oldestFirst(a, b *file) int {
	return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(a.path, b.path))
}

func (t *tailer) inherit(predecessor *tailer) {
	predecessor.mu.Lock()
	defer predecessor.mu.Unlock()
	t.discoveries = predecessor.discoveries
	for id, old := range predecessor.files {
		g := t.groupOf(old.path)
		if g == nil {
			continue
		}
		f := t.follow(id, g, old.path)
		f.status, f.location, f.departed, f.claim, f.discovery = old.status, old.location, old.departed, old.claim, old.discovery
		if t.setProgress(f, old.progress); !f.departed {
			t.byPath[f.path] = f
		}
		if old.isOpen() {
			t.descriptors.adopt(f, old.content)
			old.content = content{}
		}
	}
	for id, f := range t.files {
		old := predecessor.files[id]
		if old.predecessor != nil {
			f.predecessor = t.files[old.predecessor.id]
		}
		if old.suspect != nil && t.files[old.suspect.original.id] != nil {
			suspect := *old.suspect
			suspect.original = t.files[suspect.original.id]
			f.suspect = &suspect
		}
	}
}

func (t *tailer) restore(s savedFile) {
	path := filepath.Clean(s.File)
	g := t.groupOf(path)
	if g == nil || s.Pos < 0 {
		return
	}
	// Device numbers change with a reboot or remount, so the device is the one that the path is on now.
	info, err := os.Stat(path)
	if err != nil {
		if info, err = os.Stat(filepath.Dir(path)); err != nil {
			return
		}
	}
	id := fileID{statusOf(info).id.device, uint64(s.Inode)}
	if t.files[id] != nil {
		return
	}
	f := t.follow(id, g, path)
	f.modified = s.Modified
	t.setProgress(f, progress{head: s.Head, read: s.Read, safe: s.Safe, receiptsLost: s.Read != s.Safe})
	if s.Pos != f.safe.Offset {
		f.claim = &claim{s.Pos, path}
	}
	// A file and its rotated forerunners share a path. Whichever is there now takes it back in the first sweep.
	if other := t.byPath[path]; other != nil {
		t.depart(other)
	}
	t.byPath[path] = f
}

// honourClaim moves f to its claimed offset, unless the claim is plainly for another content.
func (t *tailer) honourClaim(f *file) error {
	c := f.claim
	before, err := f.content.before(c.offset, &t.scratch)
	if err != nil {
		return err
	}
	// Under another name the inode may have been reused, so the offset must at least fall between lines.
	renamed := f.location != c.path && len(before) > 0
	at := markAfter(before, c.offset)
	if c.offset > f.size || renamed && before[len(before)-1] != '\n' {
		t.log.Info("a saved position does not fit its file; reading from the start",
			zap.String("file", f.location), zap.Int64("position", c.offset))
		at = mark{}
	}
	f.claim = nil
	t.setProgress(f, progress{head: f.head, read: at, safe: at})
	return nil
}
