package journald

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"flume-agent/internal/format/journal"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/store/statefile"
)

const stateVersion = 1

// position is a place between two entries.
type position struct {
	// Cursor is that of the entry before it, or "" at the journal's beginning.
	Cursor journal.Cursor `json:"cursor"`
	// Entries counts those read since the origin, and so puts positions in order whatever the clock does.
	Entries int64 `json:"entries"`
}

// lineage ties the channels' cursors to the state that they extend. Both ids are random.
type lineage struct {
	// Origin lasts until the file is edited or deleted, and Run until the source next goes back to a safe position.
	Origin string `json:"origin"`
	Run    string `json:"run"`
}

func newID() string { return rand.Text()[:13] }

// state is what the source saves.
type state struct {
	position
	lineage
}

type stateFile struct {
	Version int `json:"version"`
	state
	// Sum shows an edit.
	Sum uint32 `json:"sum"`
}

func (s state) sum() uint32 {
	return crc32.ChecksumIEEE(fmt.Append(nil, s.Cursor, " ", s.Entries, " ", s.Origin, " ", s.Run))
}

func (s state) encode() []byte {
	data, _ := json.Marshal(stateFile{stateVersion, s, s.sum()}) // Strings and numbers cannot fail.
	return append(data, '\n')
}

// loadState gives an edited file a new origin, which no cursor extends.
func loadState(path string) (s state, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, false, nil
	} else if err != nil {
		return s, false, err
	}
	var file stateFile
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte(jsontext.ByteOrderMark)), &file); err != nil {
		return s, false, fmt.Errorf("%s is damaged: %w; delete it to begin where startAt says", path, err)
	}
	if file.Version != stateVersion {
		return s, false, fmt.Errorf("%s has version %d, and this release reads version %d", path, file.Version, stateVersion)
	}
	if file.Sum != file.sum() {
		file.Origin = newID()
	}
	return file.state, true, nil
}

// store is the source's state folder.
type store struct {
	path  string
	owner *statefile.Owner
}

func openStore(dir string) (store, error) {
	owner, err := statefile.Own(filepath.Join(dir, "lock"))
	return store{filepath.Join(dir, "position"), owner}, err
}
