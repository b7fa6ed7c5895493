package spooldir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.uber.org/zap"
)

// A mark is staged under a hidden name, and gets its own only after a save that has forgotten the file.
// So a crash finds the position or the mark, and nobody can put the file back while it has a position.

const cannotMark = "cannot mark a file as done; will keep trying"

func (s *spool) stagedPrefix() string {
	if s.writesMarkers() {
		return filepath.Base(s.stateFile) + ".draft-"
	}
	return filepath.Base(s.stateFile) + ".done-"
}

func (s *spool) stagedPath(name string) string {
	return filepath.Join(s.markRoot(), filepath.Dir(name), s.stagedPrefix()+filepath.Base(name))
}

func (s *spool) stageMark(f *file) error {
	path := s.stagedPath(f.Name)
	if !s.writesMarkers() && exists(path) {
		return &fs.PathError{Op: "rename", Path: path, Err: syscall.EEXIST}
	}
	err := s.makeMark(f.bookmark, path)
	if err == nil {
		s.staged[f.Name] = f
	}
	if !errors.Is(err, syscall.ENAMETOOLONG) {
		return err
	}
	if s.deletes() {
		return s.complete(f, os.Remove(s.path(f.Name)))
	}
	return s.complete(f, s.makeMark(f.bookmark, s.markPath(f.Name)))
}

// complete counts f as done, unless the last step of marking it failed.
func (s *spool) complete(f *file, err error) error {
	if err == nil {
		s.completed.Add(1)
		s.log.Info("finished a file", zap.String("file", s.path(f.Name)))
	}
	return err
}

// saveAndMark saves the state, and gives the staged marks their names. It does that even if the
// save fails, since deleting files may be what makes room.
func (s *spool) saveAndMark() error {
	s.mu.Lock()
	staged := slices.Collect(maps.Values(s.staged))
	s.mu.Unlock()
	if s.env.Cursors.Kept() {
		s.syncStaged(staged)
	}
	err := s.save()
	for _, f := range staged {
		s.finishMark(f)
	}
	return err
}

// syncStaged keeps a power failure from undoing marks, which would cost repeats.
func (s *spool) syncStaged(staged []*file) {
	paths := map[string]bool{}
	for _, f := range staged {
		if s.writesMarkers() {
			paths[s.stagedPath(f.Name)] = true
		}
		for name := f.Name; name != "."; name = filepath.Dir(name) {
			paths[filepath.Join(s.markRoot(), filepath.Dir(name))] = true
		}
	}
	for path := range paths {
		file, err := os.Open(path)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			s.log.Warn("cannot sync a mark; a power failure may have finished files read again", zap.Error(err))
		}
	}
}

// finishMark gives a staged mark its name. If it cannot, the file goes back to wait for another try.
func (s *spool) finishMark(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.staged, f.Name)
	path := s.stagedPath(f.Name)
	var err error
	if s.deletes() {
		err = os.Remove(path)
	} else {
		err = os.Rename(path, s.markPath(f.Name))
	}
	if s.complete(f, err) == nil {
		return
	}
	s.stick(f, cannotMark, err)
	// One that a crash left has no position, and so must stay hidden until the next start.
	canReturn := f.Format != "" && s.files[f.Name] == nil
	if canReturn && (s.writesMarkers() || !exists(s.path(f.Name)) && os.Rename(path, s.path(f.Name)) == nil) {
		s.files[f.Name] = f
		s.noteUnsaved()
	}
}

// findStaged takes up the marks that a crash left staged in and below a folder.
func (s *spool) findStaged(folder string) {
	entries, _ := os.ReadDir(filepath.Join(s.markRoot(), folder)) // The scans report a folder that cannot be listed.
	prefix := s.stagedPrefix()
	for _, e := range entries {
		if base, ok := strings.CutPrefix(e.Name(), prefix); ok {
			s.adoptStaged(filepath.Join(folder, base))
		} else if e.IsDir() && s.Recursive && !strings.HasPrefix(e.Name(), ".") && !s.Ignore.MatchesString(e.Name()) {
			s.findStaged(filepath.Join(folder, e.Name()))
		}
	}
}

// adoptStaged passes over a marker that is torn, whose file is then marked anew.
func (s *spool) adoptStaged(name string) {
	path := s.stagedPath(name)
	if s.writesMarkers() {
		if draft, err := readState(path); err == nil && len(draft.Files) == 1 {
			draft.Files[0].Name = name
			s.staged[name] = newFile(draft.Files[0].bookmark, volumeOf(s.Dir))
		}
	} else if info, err := os.Stat(path); err == nil {
		s.staged[name] = newFile(bookmark{Name: name, version: versionOf(info)}, volumeOf(s.Dir))
	}
}
