package spooldir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"go.uber.org/zap"
)

// settle moves the safe positions, marks the files that are done, and forgets those that are gone.
func (s *spool) settle() {
	s.mu.Lock()
	files := slices.Collect(maps.Values(s.files))
	s.mu.Unlock()
	for _, f := range files {
		s.settleFile(f)
	}
}

func (s *spool) settleFile(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[f.Name] != f {
		return
	}
	if s.advance(f); !f.ledger.Empty() {
		s.unsettled.Send()
		return
	}
	if f.stage == reading {
		return
	}
	// The writer is looked for first, so that what one wrote before it closed the file shows below.
	if f.stage == ended && s.hasNewWriter(f.Name) {
		s.unsettled.Send()
		return
	}
	switch info, err := os.Stat(s.path(f.Name)); {
	case errors.Is(err, fs.ErrNotExist):
		s.noteMissing(f)
		s.forget(f)
	case f.stage != ended:
	case err == nil && versionOf(info) != f.version:
		f.stage = waiting
		s.reportChange(f)
	default:
		if err == nil {
			err = s.mark(f.bookmark)
		}
		if err != nil {
			s.stick(f, "cannot mark a file as done; will keep trying", err)
			return
		}
		s.completed.Add(1)
		s.log.Info("finished a file", zap.String("file", s.path(f.Name)))
		s.forget(f)
	}
}

func (s *spool) forget(f *file) {
	delete(s.files, f.Name)
	s.unsaved = true
}
