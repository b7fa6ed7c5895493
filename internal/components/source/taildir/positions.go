package taildir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/store/statefile"
)

// The files beside the position file. Flume's reader rejects fields that it does not know, so marks have their own.
const (
	marksSuffix   = ".marks"
	nextSuffix    = ".next"
	absentSuffix  = ".absent"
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
	Version int `json:"version"`
	// Groups is those that have had their first start. Earlier releases did not write it.
	Groups []string    `json:"groups"`
	Files  []savedFile `json:"files"`
}

// absentList is the remembered positions. They have a file of their own, since they are many and seldom change.
type absentList struct {
	Version int           `json:"version"`
	Files   []savedAbsent `json:"files"`
}

type savedAbsent struct {
	savedFile
	Cause cause     `json:"cause"`
	Since time.Time `json:"since"`
}

// savedState is what all state files say.
type savedState struct {
	groups []string
	files  []savedFile
	absent []savedAbsent
}

// savedFile is a position with its marks, which are zero if Flume wrote it.
type savedFile struct {
	position
	Modified int64     `json:"modified"`
	Head     mark      `json:"head"`
	Safe     mark      `json:"safe"`
	Read     mark      `json:"read"`
	End      mark      `json:"end,omitzero"`
	Rewrites []extent  `json:"rewrites,omitempty"`
	Folder   uint64    `json:"folder,omitempty"`
	Device   uint64    `json:"device,omitempty"`
	Target   string    `json:"target,omitempty"`
	Link     bool      `json:"link,omitempty"`
	Gzip     *gzipInfo `json:"gzip,omitempty"`
}

func (s state) saved() savedFile {
	p := position{int64(s.id.inode), s.position(), s.path}
	if s.unchecked != nil && s.unchecked.packed {
		return savedFile{position: p}
	}
	return savedFile{p, s.modified, s.head, s.safe, s.read, s.end, slices.Clone(s.rewrites), s.folder, s.id.device, s.target, s.link, s.gzip}
}

func (s savedFile) state() state {
	known := state{
		status:   status{id: fileID{s.Device, uint64(s.Inode)}, size: unknownSize, modified: s.Modified},
		progress: progress{head: s.Head, read: s.Read, safe: s.Safe, receiptsLost: s.Read != s.Safe},
		end:      s.End, rewrites: s.Rewrites, gzip: s.Gzip, names: names{filepath.Clean(s.File), s.Target, s.Link, s.Folder},
	}
	if s.Pos != s.Safe.Offset {
		known.unchecked = &uncheckedOffset{offset: s.Pos, path: known.path}
	}
	return known
}

func (s savedFile) valid() bool {
	valid := func(m mark) bool { return m.Length >= 0 && m.Length <= markBytes && m.Offset >= int64(m.Length) }
	damaged := func(e extent) bool { return !valid(e.Head) || !valid(e.End) }
	return len(s.Rewrites) <= maxRewrites && !slices.ContainsFunc(s.Rewrites, damaged) && valid(s.Head) && valid(s.Safe) && valid(s.Read) && valid(s.End)
}

// save writes the safe positions, if they have changed. It holds the lock only to collect them.
func (t *tailer) save() error {
	marks, absent := t.snapshot()
	var err error
	// First, so that a crash leaves a position in both files and not in neither.
	if absent != nil {
		err = writeJSON(t.PositionFile+absentSuffix, absent)
	}
	if err == nil && marks != nil {
		err = t.writeState(marks)
	}
	if err != nil {
		t.markUnsaved()
		return fmt.Errorf("save positions: %w", err)
	}
	return nil
}

func (t *tailer) markUnsaved() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsaved, t.absent.unsaved = true, true
}

// snapshot returns nil for what has not changed.
func (t *tailer) snapshot() (marks *marksFile, absent *absentList) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	t.expireAbsent()
	if t.unsaved {
		marks = &marksFile{marksVersion, slices.Sorted(maps.Keys(t.started)), make([]savedFile, 0, len(t.files))}
		for _, f := range t.files {
			marks.Files = append(marks.Files, f.proven().saved())
		}
	}
	if t.absent.unsaved {
		absent = &absentList{marksVersion, make([]savedAbsent, 0, len(t.absent.all))}
		for r := range t.absent.all {
			absent.Files = append(absent.Files, savedAbsent{r.saved(), r.cause, r.since})
		}
	}
	t.unsaved, t.absent.unsaved = false, false
	return marks, absent
}

// writeState replaces the position file and its marks as one. A position beside the marks of
// another save would pass for an edit, and be trusted in whatever content its file has by then.
func (t *tailer) writeState(marks *marksFile) error {
	files := marks.Files
	slices.SortFunc(files, func(a, b savedFile) int { return cmp.Compare(a.File, b.File) })
	positions := make([]position, len(files))
	for i, f := range files {
		positions[i] = f.position
	}
	if err := writeJSON(t.PositionFile+nextSuffix, marks); err != nil {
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
	marks.Files = slices.DeleteFunc(marks.Files, func(s savedFile) bool { return !s.valid() })
	return marks, cmp.Or(err, checkVersion(path, marks.Version))
}

func checkVersion(path string, version int) error {
	if version > marksVersion {
		return fmt.Errorf("%s has format version %d, and this agent reads up to %d", path, version, marksVersion)
	}
	return nil
}

// load reads the saved state.
func (t *tailer) load() (savedState, error) {
	marks, err := t.loadPositions()
	if err != nil {
		return savedState{}, err
	}
	path := t.PositionFile + absentSuffix
	absent, err := readJSON[absentList](t, path)
	if err := cmp.Or(err, checkVersion(path, absent.Version)); err != nil {
		return savedState{}, err
	}
	if marks.Files == nil {
		// Without a position file everything starts over.
		t.absent.unsaved = len(absent.Files) > 0
		return savedState{}, nil
	}
	if marks.Groups == nil {
		// Flume or an earlier release ran, with any of the groups for all that is known.
		for _, g := range t.groups {
			marks.Groups = append(marks.Groups, g.name)
		}
	}
	followed := make(map[position]bool, len(marks.Files))
	for _, s := range marks.Files {
		followed[s.key()] = true
	}
	return savedState{marks.Groups, marks.Files, slices.DeleteFunc(absent.Files, func(s savedAbsent) bool {
		return !s.valid() || s.Cause == outOfSight && followed[s.key()]
	})}, nil
}

func (p position) key() position { return position{Inode: p.Inode, File: p.File} }

// loadPositions returns the positions with their marks, or nil ones if there is no position file. Unless a save
// was cut short, the position file has the last word, so that it can be edited or deleted as with Flume.
func (t *tailer) loadPositions() (marksFile, error) {
	if next, err := t.readMarks(t.PositionFile + nextSuffix); err != nil || next.Version > 0 {
		t.unsaved = true
		return next, err
	}
	positions, err := readJSON[[]position](t, t.PositionFile)
	if err != nil {
		return marksFile{}, err
	}
	marks, err := t.readMarks(t.PositionFile + marksSuffix)
	if err != nil || positions == nil {
		return marksFile{}, err
	}
	byFile := make(map[position]savedFile, len(marks.Files))
	for _, s := range marks.Files {
		byFile[s.key()] = s
	}
	marks.Files = make([]savedFile, len(positions))
	for i, p := range positions {
		marks.Files[i] = byFile[p.key()]
		marks.Files[i].position = p
	}
	return marks, nil
}
