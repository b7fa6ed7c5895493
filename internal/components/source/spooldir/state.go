package spooldir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/internal/store/statefile"
)

const (
	stateVersion = 1
	// mostWaitingSaved bounds the files without a position that are saved, so that the next start can count those that are gone.
	mostWaitingSaved = 1000
)

// state is the stored form of the files that are not done, and of a marker.
type state struct {
	Version int `json:"version"`
	epoch
	// Readings is the last number that a file had been given. A file with a lower one is listed unless it is done.
	Readings int64 `json:"readings,omitempty"`
	// Sum is that of the positions as the source saved them, and so tells of an edit.
	Sum   uint32  `json:"crc32,omitempty"`
	Files []entry `json:"files"`
	// Missing is the files that had lost their names, and were not yet counted.
	Missing []entry `json:"missing,omitempty"`
	// Closed says that nothing happened after this state was saved.
	Closed bool `json:"closed,omitempty"`
}

// entry is what is saved of a file.
type entry struct {
	bookmark
	// Reading numbers the files as they are begun, and ties a file to its cursors. It is 0 before that.
	Reading int64 `json:"reading,omitempty"`
}

// bookmark is a position, and the content and deserializer for which it holds.
type bookmark struct {
	Name string `json:"file"`
	version
	Ends   uint32   `json:"crc32"`
	Format string   `json:"format"`
	Safe   position `json:"safe"`
}

// continuesIn reports whether content is the same as b's, or that with more at its end.
func (b bookmark) continuesIn(content *snapshot) bool {
	if b.Size == content.Size {
		return b.Modified == content.Modified && b.Ends == content.ends
	}
	return b.Inode == content.Inode && b.isStartOf(content)
}

// isStartOf reports whether content has b's bytes, in whichever file.
func (b bookmark) isStartOf(content *snapshot) bool {
	if b.Size <= 0 || b.Size > content.Size {
		return false
	}
	ends, err := content.sumEnds(b.Size)
	return err == nil && ends == b.Ends
}

var errDamaged = errors.New("the file is damaged")

func readState(path string) (saved state, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return saved, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if saved.Version > stateVersion {
		return saved, fmt.Errorf("%s has format version %d, and this agent reads up to %d", path, saved.Version, stateVersion)
	}
	return saved, nil
}

// resume takes up the files of the predecessor if there is one, or else of the saved state, or else of Flume.
func (s *spool) resume(predecessor *spool) error {
	saved, err := readState(s.stateFile)
	s.findStaged(".")
	switch {
	case predecessor != nil:
		s.inherit(predecessor)
	case errors.Is(err, fs.ErrNotExist):
		s.adoptFlumesPosition()
	case errors.Is(err, errDamaged):
		s.log.Error("ignoring a damaged state file; events may be sent again", zap.String("file", s.stateFile), zap.Error(err))
	case err != nil:
		return err
	default:
		extended := saved.extend(s.env.Cursors.Stored())
		s.restore(saved)
		if extended {
			s.voidUnfinished()
		}
	}
	s.noteUnsaved()
	if err := s.saveAndMark(); !statefile.IsDiskFull(err) {
		return err
	}
	return nil // The settling loop reports it, and keeps trying.
}

// restore takes up saved files. They get new numbers, since each start begins a lineage.
func (s *spool) restore(saved state) {
	on := volumeOf(s.Dir)
	restored := func(e entry) *file {
		f := newFile(e.bookmark, on)
		if f.isBegun() {
			s.number(f)
		}
		return f
	}
	for _, e := range saved.Files {
		if staged := s.staged[e.Name]; (staged == nil || staged.version != e.version) && !s.isMarked(e.Name, e.version) {
			s.files[e.Name] = restored(e)
			s.files[e.Name].mayBeDone = !saved.Closed
		}
	}
	for _, e := range saved.Missing {
		s.addMissing(restored(e), version{})
	}
}

func (s *spool) inherit(predecessor *spool) {
	predecessor.mu.Lock()
	defer predecessor.mu.Unlock()
	s.epoch, s.readings = predecessor.epoch, predecessor.readings
	for name, old := range predecessor.files {
		f := *old
		if f.stage == stuck {
			f.stage, f.trouble = waiting, "" // The new options may read it.
		}
		s.files[name] = &f
	}
	for _, m := range predecessor.missing {
		m.file = new(*m.file)
		s.missing = append(s.missing, m)
	}
}

// save writes the safe positions, if they have changed. It holds the lock only to collect them.
func (s *spool) save() error {
	renewed, err := s.renewLock()
	if err != nil {
		return fmt.Errorf("save positions: %w", err)
	}
	saved, changed := s.collect(renewed)
	if !changed {
		return nil
	}
	slices.SortFunc(saved.Files, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	saved.Sum = saved.sum()
	text, err := json.Marshal(saved)
	if err == nil {
		err = statefile.Write(s.stateFile, text)
	}
	s.mu.Lock()
	if err == nil {
		s.epoch = saved.epoch
	}
	s.unsaved = s.unsaved || err != nil
	s.mu.Unlock()
	if err != nil {
		return fmt.Errorf("save positions: %w", err)
	}
	s.env.Cursors.Forget(saved.covers())
	return nil
}

// saveLast is the save at a stop.
func (s *spool) saveLast() error {
	s.mu.Lock()
	s.closed, s.unsaved = true, s.unsaved || len(s.files)+len(s.missing) > 0
	s.mu.Unlock()
	return s.save()
}

// renewLock makes trackerDir again if it is gone. It leaves spoolDir to whoever owns that.
func (s *spool) renewLock() (renewed bool, err error) {
	if _, err := os.Stat(s.Dir); err != nil && strings.HasPrefix(s.stateFile, s.Dir+"/") {
		return false, err
	}
	return s.owner.Renew()
}

func (s *spool) collect(evenUnchanged bool) (saved state, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unsaved && !evenUnchanged {
		return saved, false
	}
	s.unsaved, saved = false, state{Version: stateVersion, epoch: s.epoch, Readings: s.readings, Files: []entry{}, Closed: s.closed}
	saved.Generation++
	room, kept := mostWaitingSaved, s.env.Cursors.Kept()
	add := func(to []entry, f *file) []entry {
		switch {
		case f.Safe != position{}, s.closed && f.isBegun(), kept && f.Reading != 0:
		case room > 0 && !f.written:
			room--
		default:
			return to
		}
		return append(to, f.entry)
	}
	for _, m := range s.missing {
		saved.Missing = add(saved.Missing, m.file)
	}
	for _, f := range s.files {
		saved.Files = add(saved.Files, f)
	}
	return saved, true
}
