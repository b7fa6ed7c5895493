package rolling

import (
	"bytes"
	"encoding/json"
	"errors"
)

const journalHeader = "flume-agent hdfs journal 1\n"

// entry is the journal's knowledge of one unfinished file, and also a line of
// the journal. The range of each write is recorded before the write is made, so
// that a torn one can be cut off exactly, whatever the file's format.
type entry struct {
	ID int64 `json:"id"`
	// Name and Boot are on an entry's first line only.
	Name *Name `json:"name,omitempty"`
	// Boot is the boot of the machine in which the entry was written.
	Boot string `json:"boot,omitempty"`
	// Owned says that the file was created. Until then the name may be another writer's.
	Owned bool  `json:"owned,omitempty"`
	Start int64 `json:"start,omitempty"`
	End   int64 `json:"end,omitempty"`
	Done  bool  `json:"done,omitempty"`
}

func appendLine(dst []byte, line entry) []byte {
	text, _ := json.Marshal(line) // An entry holds only strings, numbers and switches.
	return append(append(dst, text...), '\n')
}

func parseJournal(text []byte) (map[int64]entry, error) {
	text, ok := bytes.CutPrefix(text, []byte(journalHeader))
	if !ok {
		return nil, errors.New("is not a journal of this version; move it away, and rename the files that it lists by hand")
	}
	entries, damaged := map[int64]entry{}, false
	for line := range bytes.Lines(text) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			apply(entries, e)
		} else if line[len(line)-1] == '\n' { // A last line that was cut short was never acted on.
			damaged = true
		}
	}
	for id, e := range entries {
		if damaged {
			e.Boot = "" // A later write may be missing, as after a power cut.
			entries[id] = e
		}
	}
	return entries, nil
}

func apply(entries map[int64]entry, line entry) {
	if line.Name == nil {
		line.Name, line.Boot = entries[line.ID].Name, entries[line.ID].Boot
	}
	if line.Done || line.Name == nil {
		delete(entries, line.ID)
	} else {
		entries[line.ID] = line
	}
}
