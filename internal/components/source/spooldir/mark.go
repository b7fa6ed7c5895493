package spooldir

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// markRoot is the folder below which marking changes names.
func (o *options) markRoot() string {
	if o.writesMarkers() {
		return o.TrackerDir
	}
	return o.Dir
}

// makeMark moves a file that is done to path, or writes its marker there.
func (s *spool) makeMark(done bookmark, path string) error {
	if !s.writesMarkers() {
		return os.Rename(s.path(done.Name), path)
	}
	text, err := json.Marshal(state{Version: stateVersion, Files: []entry{{bookmark: done}}})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o640)
}

// markPath is the name that a mark has in the end.
func (s *spool) markPath(name string) string {
	if s.writesMarkers() {
		return s.markerPath(name)
	}
	path := s.path(name)
	target := path + s.Suffix
	for at := time.Now().UTC(); exists(target); at = at.Add(time.Microsecond) {
		target = path + at.Format(".20060102T150405.000000") + s.Suffix
	}
	if target != path+s.Suffix {
		s.log.Warn("a file reuses the name of an earlier one; keeping both", zap.String("file", path), zap.String("as", target))
	}
	return target
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *spool) markerPath(name string) string { return filepath.Join(s.TrackerDir, name+s.Suffix) }

// marker returns what a file's marker says of it, if it has one of ours.
func (s *spool) marker(name string) (bookmark, bool) {
	if s.usesMarkers() {
		if f := s.staged[name]; f != nil {
			return f.bookmark, true
		}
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
