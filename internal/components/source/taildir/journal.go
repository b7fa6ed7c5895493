package taildir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"flume-agent/internal/store/statefile"
)

// journalDelay is how long changes are gathered for one line of the journal.
const journalDelay = 80 * time.Millisecond

// change is a line of the journal: how the records differ from what the save and the lines before it say.
type change struct {
	Generation int64       `json:"generation"`
	Files      []*record   `json:"files,omitempty"`
	Gone       []contentID `json:"gone,omitempty"`
}

func (c change) isEmpty() bool { return len(c.Files)+len(c.Gone) == 0 }

// isJournalLong reports whether the journal is several times as long as a save, and so is worth one.
func (k *keeper) isJournalLong() bool {
	const least, perRecord = 1 << 20, 4 << 10
	return k.journalBytes > least+perRecord*len(k.records)
}

func (k *keeper) appendJournal(path string, c change, sync bool) error {
	c.Generation = k.generation.Load()
	line, err := json.Marshal(c)
	if err != nil {
		return err
	}
	journal, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	n, err := journal.Write(append(line, '\n'))
	if err == nil && sync {
		err = journal.Sync()
	}
	if err == nil && sync && k.journalBytes == 0 {
		err = statefile.SyncDir(filepath.Dir(path))
	}
	k.journalBytes += n
	return errors.Join(err, journal.Close())
}

func removeJournal(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replayJournal applies the journal to the records of a save, up to the first line that is torn or is for another save.
func replayJournal(path string, generation int64, records []record) ([]record, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return records, nil
	} else if err != nil {
		return nil, err
	}
	latest := map[contentID]*record{} // nil for those that are gone
	for line := range bytes.Lines(text) {
		var c change
		damaged := func(r *record) bool { return r == nil || !r.valid() }
		if json.Unmarshal(line, &c) != nil || c.Generation != generation || slices.ContainsFunc(c.Files, damaged) {
			break
		}
		for _, r := range c.Files {
			latest[r.Content] = r
		}
		for _, id := range c.Gone {
			latest[id] = nil
		}
	}
	records = slices.DeleteFunc(records, func(r record) bool { _, changed := latest[r.Content]; return changed })
	for _, r := range latest {
		if r != nil {
			records = append(records, *r)
		}
	}
	return records, nil
}
