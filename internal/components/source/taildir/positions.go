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
	Files   []fileMarks `json:"files"`
}

type fileMarks struct {
	Inode    int64  `json:"inode"`
	File     string `json:"file"`
	Modified int64  `json:"modified"`
	Head     mark   `json:"head"`
	Safe     mark   `json:"safe"`
	Read     mark   `json:"read"`
}

func (m fileMarks) valid() bool {
	valid := func(m mark) bool { return m.Length >= 0 && m.Length <= markBytes && m.Offset >= int64(m.Length) }
	return valid(m.Head) && valid(m.Safe) && valid(m.Read)
}

// save writes the safe positions, if they have changed. It holds the lock only to collect them.
func (t *tailer) save() error {
	positions, marks, changed := t.snapshot()
	if !changed {
		return nil
	}
	slices.SortFunc(positions, func(a, b position) int { return cmp.Compare(a.File, b.File) })
	// A crash between the two leaves old marks, which can cost repeats. Old positions under new marks could skip lines.
	err := writeJSON(t.PositionFile, positions)
	if err == nil {
		err = writeJSON(t.PositionFile+marksSuffix, marksFile{marksVersion, marks})
	}
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unsaved = true
		return fmt.Errorf("save positions: %w", err)
	}
	return nil
}

func (t *tailer) snapshot() (positions []position, marks []fileMarks, changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settle(); !t.unsaved {
		return nil, nil, false
	}
	t.unsaved = false
	positions, marks = make([]position, 0, len(t.files)), make([]fileMarks, 0, len(t.files))
	for _, f := range t.files {
		p := position{int64(f.id.inode), f.safe.Offset, f.path}
		if f.claim != nil {
			p.Pos = f.claim.offset
		}
		positions = append(positions, p)
		marks = append(marks, fileMarks{p.Inode, f.path, f.modified, f.head, f.safe, f.read})
	}
	return positions, marks, true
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

// savedFile is a position with its marks, which are zero if Flume wrote it.
type savedFile struct {
	position
	marks fileMarks
}

// load reads the saved state. The position file has the last word, so that it can be edited or deleted as with Flume.
func (t *tailer) load() ([]savedFile, error) {
	positions, err := readJSON[[]position](t, t.PositionFile)
	if err != nil {
		return nil, err
	}
	marks, err := readJSON[marksFile](t, t.PositionFile+marksSuffix)
	if err != nil {
		return nil, err
	}
	if marks.Version > marksVersion {
		return nil, fmt.Errorf("%s has format version %d, and this agent reads up to %d",
			t.PositionFile+marksSuffix, marks.Version, marksVersion)
	}
	byFile := make(map[position]fileMarks, len(marks.Files))
	for _, m := range marks.Files {
		if m.valid() {
			byFile[position{Inode: m.Inode, File: m.File}] = m
		}
	}
	saved := make([]savedFile, len(positions))
	for i, p := range positions {
		saved[i] = savedFile{p, byFile[position{Inode: p.Inode, File: p.File}]}
	}
	return saved, nil
}
