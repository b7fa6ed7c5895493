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

	"flume-agent/internal/statefile"
)

// The files beside the position file. Flume's reader rejects fields that it does not know, so marks have their own.
const (
	marksSuffix   = ".marks"
	nextSuffix    = ".next"
	lockSuffix    = ".lock"
	damagedSuffix = ".damaged"

	marksVersion = 1
)

// position is an entry of Flume's position file.
type position struct {
	Inode int64  `json:"inode"` // signed, as Java's long is
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

// marksFile ties each position to a content.
type marksFile struct {
	Version int         `json:"version"`
	Files   []savedFile `json:"files"`
}

// savedFile is a position with its marks, which are zero if Flume wrote it.
type savedFile struct {
	position
	Modified int64 `json:"modified"`
	Head     mark  `json:"head"`
	Safe     mark  `json:"safe"`
	Read     mark  `json:"read"`
}

func (s savedFile) valid() bool {
	valid := func(m mark) bool { return m.Length >= 0 && m.Length <= markBytes && m.Offset >= int64(m.Length) }
	return valid(s.Head) && valid(s.Safe) && valid(s.Read)
}

// save writes the safe positions, if they have changed. It holds the lock only to collect them.
func (t *tailer) save() error {
	files, changed := t.snapshot()
	if !changed {
		return nil
	}
	if err := t.writeState(files); err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unsaved = true
		return fmt.Errorf("save positions: %w", err)
	}
	return nil
}

func (t *tailer) snapshot() (files []savedFile, changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settle(); !t.unsaved {
		return nil, false
	}
	t.unsaved = false
	files = make([]savedFile, 0, len(t.files))
	for _, f := range t.files {
		p := position{int64(f.id.inode), f.safe.Offset, f.path}
		if f.claim != nil {
			p.Pos = f.claim.offset
		}
		files = append(files, savedFile{p, f.modified, f.head, f.safe, f.read})
	}
	return files, true
}

// writeState replaces the position file and its marks as one. A position beside the marks of
// another save would pass for an edit, and be trusted in whatever content its file has by then.
func (t *tailer) writeState(files []savedFile) error {
	slices.SortFunc(files, func(a, b savedFile) int { return cmp.Compare(a.File, b.File) })
	positions := make([]position, len(files))
	for i, f := range files {
		positions[i] = f.position
	}
	if err := writeJSON(t.PositionFile+nextSuffix, marksFile{marksVersion, files}); err != nil {
		return err
	}
	if err := writeJSON(t.PositionFile, positions); err != nil {
		return err
	}
	return os.Rename(t.PositionFile+nextSuffix, t.PositionFile+marksSuffix)
}

func writeJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return statefile.Write(path, text)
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
	if marks.Version > marksVersion {
		return marks, fmt.Errorf("%s has format version %d, and this agent reads up to %d", path, marks.Version, marksVersion)
	}
	marks.Files = slices.DeleteFunc(marks.Files, func(s savedFile) bool { return !s.valid() })
	return marks, err
}

// load reads the saved state. Unless a save was cut short, the position file has
// the last word, so that it can be edited or deleted as with Flume.
func (t *tailer) load() ([]savedFile, error) {
	if next, err := t.readMarks(t.PositionFile + nextSuffix); err != nil || next.Version > 0 {
		t.unsaved = true
		return next.Files, err
	}
	positions, err := readJSON[[]position](t, t.PositionFile)
	if err != nil {
		return nil, err
	}
	marks, err := t.readMarks(t.PositionFile + marksSuffix)
	if err != nil {
		return nil, err
	}
	byFile := make(map[position]savedFile, len(marks.Files))
	for _, s := range marks.Files {
		byFile[position{Inode: s.Inode, File: s.File}] = s
	}
	saved := make([]savedFile, len(positions))
	for i, p := range positions {
		saved[i] = byFile[position{Inode: p.Inode, File: p.File}]
		saved[i].position = p
	}
	return saved, nil
}
