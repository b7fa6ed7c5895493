package spooldir

import (
	"errors"
	"io/fs"
	"os"

	"go.uber.org/zap"
)

// settle moves and saves the safe positions, and marks the files that are done.
//
// A file is on record as about to be marked before it is, and stays so until its mark is durable.
// So after a crash it is not read again, unless it was marked and has been put back.
func (s *spool) settle() error {
	var done []*file
	for _, f := range s.unsettledFiles() {
		reading, ready := s.prepareMark(f)
		if !ready {
			continue
		}
		if s.writesMarkers() {
			s.sync(s.draftPath(reading))
		}
		done = append(done, f)
	}
	// If the save fails the files are marked all the same, since deleting them may be what makes room.
	err := s.save()
	var marked []string
	for _, f := range done {
		if name, ok := s.finish(f); ok {
			marked = append(marked, name)
		}
	}
	s.syncMarks(marked)
	return err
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

// prepareMark moves f's safe position, and reports whether f is ready to be marked.
func (s *spool) prepareMark(f *file) (reading int64, ready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(f)
	if !f.ledger.Empty() {
		s.unsettled.Send()
		return 0, false
	}
	info, done := s.isDone(f)
	if !done || s.writesMarkers() && !s.mayMark(f, s.writeDraft(f.entry)) {
		return 0, false
	}
	f.Marking, s.unsaved = max(changeTime(info), 1), true
	return f.Reading, true
}

// finish marks f, unless something has happened to it during the save.
func (s *spool) finish(f *file) (name string, marked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.Marking = 0
	s.noteUnsaved()
	if _, done := s.isDone(f); !done || !s.mayMark(f, s.mark(f.entry)) {
		return "", false
	}
	s.completed.Add(1)
	s.log.Info("finished a file", zap.String("file", s.path(f.Name)))
	s.forget(f)
	return f.Name, true
}

// isDone reports whether f has been read to its end, and is still as it was then.
func (s *spool) isDone(f *file) (fs.FileInfo, bool) {
	if f.stage != ended || s.files[f.Name] != f {
		return nil, false
	}
	// The writer is looked for first, so that what one wrote before it closed the file shows below.
	if s.hasNewWriter(f.Name) {
		s.unsettled.Send()
		return nil, false
	}
	switch info, err := os.Stat(s.path(f.Name)); {
	case errors.Is(err, fs.ErrNotExist):
		s.unsettled.Send() // It comes back, or the next scan finds it missing.
	case err == nil && versionOf(info) != f.version:
		f.stage = waiting
		s.reportChange(f)
	default:
		return info, s.mayMark(f, err)
	}
	return nil, false
}

// mayMark deals with the error, if any, of a step in marking f.
func (s *spool) mayMark(f *file, err error) bool {
	if err != nil {
		s.stick(f, "cannot mark a file as done; will keep trying", err)
	}
	return err == nil
}

func (s *spool) forget(f *file) {
	delete(s.files, f.Name)
	s.noteUnsaved()
}

func (s *spool) noteUnsaved() {
	s.unsaved = true
	s.unsettled.Send()
}
