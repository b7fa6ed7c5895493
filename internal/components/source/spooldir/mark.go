package spooldir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

func (o *options) deletes() bool     { return o.DeletePolicy == "immediate" }
func (o *options) usesMarkers() bool { return o.TrackingPolicy == "tracker_dir" }

func (o *options) writesMarkers() bool { return o.usesMarkers() && !o.deletes() }

// checkFolder fails now, rather than after the first file has been sent.
func (s *spool) checkFolder() error {
	info, err := os.Stat(s.Dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return &fs.PathError{Op: "open", Path: s.Dir, Err: syscall.ENOTDIR}
	}
	if err := unix.Access(s.Dir, unix.W_OK); err != nil && !s.writesMarkers() {
		return fmt.Errorf("files in %s cannot be marked as done: %w; for a read-only folder, set trackingPolicy and trackerDir", s.Dir, err)
	}
	return nil
}

// mark marks a file as done. For a marker it needs the draft.
func (s *spool) mark(done entry) error {
	path := s.path(done.Name)
	switch {
	case s.deletes():
		return os.Remove(path)
	case s.usesMarkers():
		return os.Rename(s.draftPath(done.Reading), s.markerPath(done.Name))
	}
	target := path + s.Suffix
	for at := time.Now().UTC(); exists(target); at = at.Add(time.Microsecond) {
		target = path + at.Format(".20060102T150405.000000") + s.Suffix
	}
	if target != path+s.Suffix {
		s.log.Warn("a file reuses the name of an earlier one; keeping both", zap.String("file", path), zap.String("as", target))
	}
	return os.Rename(path, target)
}

// sync makes a step in marking durable, if cursors are kept. One that a power failure undoes costs repeats, never events.
func (s *spool) sync(path string) {
	if !s.env.Cursors.Kept() {
		return
	}
	file, err := os.Open(path)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("cannot sync a mark; a power failure may have finished files read again", zap.Error(err))
	}
}

// syncMarks syncs the folders that hold the marks of these files.
func (s *spool) syncMarks(names []string) {
	root := s.Dir
	if s.writesMarkers() {
		root = s.TrackerDir
	}
	synced := map[string]bool{}
	for _, name := range names {
		for folder := filepath.Dir(name); !synced[folder]; folder = filepath.Dir(folder) {
			synced[folder] = true
			s.sync(filepath.Join(root, folder))
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *spool) markerPath(name string) string { return filepath.Join(s.TrackerDir, name+s.Suffix) }

const draftInfix = ".draft-"

// draftPath is where a marker waits for its name. After a crash, a draft shows that its file has not been marked.
func (s *spool) draftPath(reading int64) string {
	return s.stateFile + draftInfix + strconv.FormatInt(reading, 10)
}

func (s *spool) writeDraft(done entry) error {
	text, err := json.Marshal(state{Version: stateVersion, Files: []entry{{bookmark: done.bookmark}}})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.markerPath(done.Name)), 0o750); err != nil {
		return err
	}
	return os.WriteFile(s.draftPath(done.Reading), text, 0o640)
}

// removeDrafts clears away those that a crash left.
func (s *spool) removeDrafts() {
	if !s.writesMarkers() {
		return
	}
	entries, _ := os.ReadDir(s.TrackerDir) // A draft that stays does no harm.
	for _, e := range entries {
		if path := filepath.Join(s.TrackerDir, e.Name()); strings.HasPrefix(path, s.stateFile+draftInfix) {
			_ = os.Remove(path)
		}
	}
}

// marker returns what a file's marker says of it, if it has one of ours.
func (s *spool) marker(name string) (bookmark, bool) {
	if s.usesMarkers() {
		if saved, err := readState(s.markerPath(name)); err == nil && len(saved.Files) == 1 {
			return saved.Files[0].bookmark, true
		}
	}
	return bookmark{}, false
}

// isMarked reports whether a marker says that this version of a file is done.
func (s *spool) isMarked(name string, v version) bool {
	if !s.usesMarkers() {
		return false
	}
	if marker, ok := s.marker(name); ok {
		return marker.version == v
	}
	// Flume's markers are empty, and speak for a file that is no younger than they are.
	info, err := os.Stat(s.markerPath(name))
	return err == nil && versionOf(info).Modified >= v.Modified
}
