package taildir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"go.uber.org/zap"

	"flume-agent/internal/store/statefile"
)

// savedState is what the state files, the journal and the cursors say together.
type savedState struct {
	generation int64
	groups     []string
	records    []record
}

// load reads the saved state. The journal and the cursors count only if they extend the position file as it is now.
func (t *tailer) load() (savedState, error) {
	marks, untouched, err := t.loadPositions()
	if err != nil {
		return savedState{}, err
	}
	absent, err := t.loadAbsent(marks.Generation)
	if err != nil {
		return savedState{}, err
	}
	t.keeper.absentBehind = len(absent) > 0
	saved := savedState{generation: marks.Generation}
	if marks.Files == nil {
		return saved, nil // Without a position file everything starts over.
	}
	saved.groups = marks.Groups
	if saved.groups == nil {
		// Flume or an earlier release ran, with any of the groups for all that is known.
		for _, g := range t.groups {
			saved.groups = append(saved.groups, g.name)
		}
	}
	saved.records = joinRecords(marks.Files, absent)
	if untouched {
		if saved.records, err = replayJournal(t.PositionFile+journalSuffix, saved.generation, saved.records); err != nil {
			return savedState{}, err
		}
	}
	if !untouched || !saved.extend(t.env.Cursors.Stored()) {
		// Under new names, no cursor from before can apply after the next save either.
		for i := range saved.records {
			saved.records[i].Content = 0
		}
	}
	return saved, nil
}

func joinRecords(files []savedFile, absent []record) (records []record) {
	followed := make(map[position]bool, len(files))
	for _, s := range files {
		records, followed[s.key()] = append(records, record{savedFile: s}), true
	}
	return append(records, slices.DeleteFunc(absent, func(r record) bool {
		// A crash of an earlier release, which named no contents, could leave a file in both lists.
		twice := r.Content == 0 && r.Cause == outOfSight && followed[r.key()]
		return twice || !r.valid() || !r.isAbsent()
	})...)
}

// loadPositions returns the positions with their marks, or nil ones if there is no position file. Unless a save
// was cut short, the position file has the last word, so that it can be edited or deleted as with Flume.
func (t *tailer) loadPositions() (marks marksFile, untouched bool, err error) {
	if next, err := t.readMarks(t.PositionFile + nextSuffix); err != nil || next.Version > 0 {
		return next, true, err
	}
	positions, err := readJSON[[]position](t, t.PositionFile)
	if err != nil {
		return marksFile{}, false, err
	}
	marks, err = t.readMarks(t.PositionFile + marksSuffix)
	if err != nil || positions == nil {
		return marksFile{Generation: marks.Generation}, false, err
	}
	now, err := stampOf(t.PositionFile)
	untouched = now == marks.Stamp
	byFile := make(map[position]savedFile, len(marks.Files))
	for _, s := range marks.Files {
		byFile[s.key()] = s
	}
	marks.Files = make([]savedFile, len(positions))
	for i, p := range positions {
		untouched = untouched && byFile[p.key()].position == p
		marks.Files[i] = byFile[p.key()]
		marks.Files[i].position = p
	}
	return marks, untouched, err
}

// loadAbsent first finishes or undoes a save that was cut short, whichever matches the marks of that generation.
func (t *tailer) loadAbsent(generation int64) ([]record, error) {
	path := t.PositionFile + absentSuffix
	next, err := readJSON[absentList](t, path+nextSuffix)
	switch {
	case err != nil, next.Version == 0:
	case next.Generation == generation:
		err = os.Rename(path+nextSuffix, path)
	default:
		err = os.Remove(path + nextSuffix)
	}
	if err != nil {
		return nil, err
	}
	absent, err := readJSON[absentList](t, path)
	return absent.Files, cmp.Or(err, checkVersion(path, absent.Version))
}

// readJSON returns the zero value for a file that is absent, empty or damaged, and keeps a copy of the last kind.
func readJSON[T any](t *tailer, path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return value, err
	}
	trimmed := bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	if len(trimmed) == 0 {
		return value, nil
	}
	if err := json.Unmarshal(trimmed, &value); err != nil {
		kept := t.PositionFile + damagedSuffix
		t.log.Error("ignoring a damaged state file; lines may be sent again",
			zap.String("file", path), zap.String("copy", kept), zap.Error(err))
		t.damaged = true
		return *new(T), statefile.Write(kept, text)
	}
	return value, nil
}

func (t *tailer) readMarks(path string) (marksFile, error) {
	marks, err := readJSON[marksFile](t, path)
	marks.Files = slices.DeleteFunc(marks.Files, func(s savedFile) bool { return !s.valid() })
	return marks, cmp.Or(err, checkVersion(path, marks.Version))
}

func checkVersion(path string, version int) error {
	if version > marksVersion {
		return fmt.Errorf("%s has format version %d, and this agent reads up to %d", path, version, marksVersion)
	}
	return nil
}
