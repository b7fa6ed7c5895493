package spooldir

import (
	"errors"
	"io/fs"
	"os"
)

// settle moves and saves the safe positions, and marks the files that are done.
func (s *spool) settle() error {
	for _, f := range s.unsettledFiles() {
		s.settleFile(f)
	}
	return s.saveAndMark()
}

func (s *spool) unsettledFiles() (files []*file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if f.stage == ended || !f.ledger.Empty() {
			files = append(files, f)
		}
	}
	for _, m := range s.missing {
		if !m.ledger.Empty() {
			files = append(files, m.file)
		}
	}
	return files
}

func (s *spool) settleFile(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(f)
	if !f.ledger.Empty() {
		s.unsettled.Send()
		return
	}
	if f.stage != ended || s.files[f.Name] != f {
		return
	}
	// The writer is looked for first, so that what one wrote before it closed the file shows below.
	if s.hasNewWriter(f.Name) {
		s.unsettled.Send()
		return
	}
	switch info, err := os.Stat(s.path(f.Name)); {
	case errors.Is(err, fs.ErrNotExist):
		s.unsettled.Send() // It comes back, or the next scan finds it missing.
	case err == nil && versionOf(info) != f.version:
		f.stage = waiting
		s.reportChange(f)
	default:
		if err == nil {
			err = s.stageMark(f)
		}
		if err != nil {
			s.stick(f, cannotMark, err)
			return
		}
		s.forget(f)
	}
}

func (s *spool) forget(f *file) {
	delete(s.files, f.Name)
	s.noteUnsaved()
}

func (s *spool) noteUnsaved() {
	s.unsaved = true
	s.unsettled.Send()
}
