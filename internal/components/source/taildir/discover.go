package taildir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"
)

// entry is a regular file found under a name.
type entry struct {
	status
	path  string
	group *group
	link  bool
}

// lookUp returns an error wrapping fs.ErrNotExist unless path leads to a regular file.
func lookUp(path string, g *group) (entry, error) {
	info, err := os.Lstat(path)
	link := err == nil && info.Mode()&fs.ModeSymlink != 0
	if link {
		info, err = os.Stat(path)
	}
	switch {
	case errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return entry{}, fs.ErrNotExist
	case err != nil:
		return entry{}, err
	}
	return entry{statusOf(info), path, g, link}, nil
}

// groupOf returns the first group that takes path, or nil.
func (t *tailer) groupOf(path string) *group {
	for _, g := range t.groups {
		if g.matches(path) && !t.isOwnState(path) && !t.isDraft(path) {
			return g
		}
	}
	return nil
}

func (t *tailer) isOwnState(path string) bool {
	rest, ok := strings.CutPrefix(path, t.PositionFile)
	return ok && slices.Contains(ownSuffixes, strings.TrimSuffix(rest, ".tmp"))
}

// noticeWrite handles a notification that the file at path was written to.
func (t *tailer) noticeWrite(path string) {
	f := t.byPath[path]
	if !f.isAt(path) {
		t.noticeName(path)
		return
	}
	t.schedule(f)
	if !f.written {
		f.written, t.written = true, append(t.written, f)
	}
}

// noticeRemoval handles a notification that path was deleted.
func (t *tailer) noticeRemoval(path string) {
	f := t.byPath[path]
	t.noticeName(path)
	if f != nil && f.departed && f.path == path {
		f.unlinked = true
	}
}

// noticeName handles a notification that path may now lead elsewhere.
func (t *tailer) noticeName(path string) {
	g := t.groupOf(path)
	if g == nil {
		return
	}
	t.discoveries++
	if s, err := lookUp(path, g); err == nil {
		t.accept(s)
	} else if f := t.byPath[path]; f.isAt(path) && errors.Is(err, fs.ErrNotExist) {
		t.depart(f)
	}
}

// sweep compares every group's folders with what is known, and reports whether anything was new.
func (t *tailer) sweep() (news bool) {
	t.restoreAwaited()
	t.discoveries++
	var found []entry
	present := make(map[string]bool, len(t.byPath))
	look := func(path string, g *group) {
		s, err := lookUp(path, g)
		if err == nil {
			found = append(found, s)
		}
		present[path] = !errors.Is(err, fs.ErrNotExist)
	}
	for key, l := range t.listFolders() {
		for _, path := range l.paths {
			look(path, key.group)
		}
	}
	for path, f := range t.byPath {
		// A listing that failed, or ran beside a rename, proves nothing.
		if _, looked := present[path]; !looked && f.isAt(path) {
			look(path, f.group)
		}
		if !present[path] {
			delete(t.byPath, path)
			if f.isAt(path) {
				t.depart(f)
			}
		}
	}
	found = slices.DeleteFunc(found, func(s entry) bool {
		f := t.byPath[s.path]
		return f.isAt(s.path) && f.status == s.status
	})
	slices.SortFunc(found, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(a.path, b.path))
	})
	for _, s := range found {
		news = t.accept(s) || news
	}
	t.warnOfBrokenLinks(present)
	return news
}

// accept brings what is known into line with an entry, and reports whether that gave a file a turn.
func (t *tailer) accept(s entry) bool {
	f, previous := t.files[s.id], t.byPath[s.path]
	if previous != f && previous.isAt(s.path) {
		t.depart(previous)
	}
	switch {
	case f == nil:
		t.log.Debug("following a file", zap.String("file", s.path))
		f = t.follow(s.id, s.group, s.path)
		f.predecessor = previous
		t.resolve(f, s.link)
	case f.isAt(s.path):
	case f.departed || !f.isStillAtPath():
		if f.formerly == nil && !f.isOpen() && f.path != s.path && f.status != s.status {
			f.formerly, t.unproven = new(f.names), append(t.unproven, f)
		}
		t.name(f, s.group, s.path)
		t.resolve(f, s.link)
	}
	t.byPath[s.path] = f
	if s.link {
		t.watch(s.path)
	}
	if f.status == s.status || f.failing {
		return false
	}
	t.schedule(f)
	if s.size != f.lastExtent().End.Offset {
		f.unmeasured = f.unmeasured || s.size > f.end.Offset
		t.measure(f)
	}
	return true
}

// isStillAtPath tells a second link to the file from a rename.
func (f *file) isStillAtPath() bool {
	s, err := lookUp(f.path, nil)
	return err == nil && s.id == f.id
}

// schedule gives f a turn. The turn may be far off, so it opens f now, lest it be deleted first.
func (t *tailer) schedule(f *file) {
	if !f.isOpen() && t.openFiles.room() > 0 {
		_ = t.openFiles.open(f) // The turn tries again, and reports.
	}
	t.enqueue(f)
}

// depart records that f's name no longer leads to it.
func (t *tailer) depart(f *file) {
	if !f.departed {
		f.departed, f.changed = true, time.Now()
		t.sweepSoon.Send() // It may live on under another name.
		t.departures[f] = struct{}{}
		t.noteRotation(f, f.proven())
	}
	if f.isOpen() {
		t.measure(f)
	} else {
		t.missing = append(t.missing, f)
	}
	t.enqueue(f)
}

// coarsestTick is the longest step of any file system's clock.
const coarsestTick = 2 * time.Second

type folderOf struct {
	group  *group
	folder string
}

// listing is the names that a group takes in one folder.
type listing struct {
	paths []string
	// folder is the folder's status if it had been so for a while, and else zero.
	folder status
	failed bool
}

// listFolders watches and lists the folders of all groups.
func (t *tailer) listFolders() map[folderOf]listing {
	listings := make(map[folderOf]listing, len(t.listings))
	for _, g := range t.groups {
		holders, parents := g.folders()
		for _, folder := range slices.Concat(parents, holders) {
			t.watch(folder)
		}
		for _, folder := range holders {
			key := folderOf{g, folder}
			l, err := t.list(key)
			l.failed = err != nil
			if l.failed && !t.listings[key].failed {
				t.log.Warn("cannot list a group's folder; will keep trying", zap.String("group", g.name), zap.Error(err))
			}
			listings[key] = l
		}
	}
	t.listings = listings
	return listings
}

func (t *tailer) list(key folderOf) (l listing, err error) {
	info, err := os.Stat(key.folder)
	if err != nil {
		return l, err
	}
	if last := t.listings[key]; last.folder == statusOf(info) && !last.failed {
		return last, nil
	}
	// A change within the same tick of the file system's clock would not show.
	if t.CacheListings && time.Since(info.ModTime()) > coarsestTick {
		l.folder = statusOf(info)
	}
	entries, err := os.ReadDir(key.folder)
	for _, e := range entries {
		if path := filepath.Join(key.folder, e.Name()); t.groupOf(path) == key.group {
			l.paths = append(l.paths, path)
		}
	}
	return l, err
}
