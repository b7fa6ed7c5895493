package rolling

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/statefile"
)

// journalsOf returns the folder in which a channel has its sinks' journals, or links to them.
// So whichever sink starts first finds them all, whatever has become of the others.
func journalsOf(channel string) string { return filepath.Join(channel, "flume-agent.journals") }

// inPlaceJournal is for local files that keep their names.
func inPlaceJournal(system dfs.FileSystem, queue flume.Queue) *Journal {
	return &Journal{
		Dir: journalsOf(queue.Dir()), RetryInterval: time.Minute, inPlace: true,
		FileSystem: func(root string) (dfs.FileSystem, error) {
			if root != dfs.LocalRoot {
				return nil, fmt.Errorf("%s: %w", root, errors.ErrUnsupported)
			}
			return system, nil
		},
	}
}

// link leads from a channel's folder to a journal that is kept elsewhere.
type link struct {
	Journal string `json:"journal"`
	Login   string `json:"login"`
}

// path depends on the channel's folder, so that a copy of the channel does not follow the original's links.
func (l link) path(channel string) string {
	sum := sha256.Sum256([]byte(channel + "\x00" + l.Journal))
	return filepath.Join(journalsOf(channel), fmt.Sprintf("%x.link", sum[:8]))
}

func (j *journal) writeLink() error {
	if j.queue == nil || j.config.inPlace || j.config.only != "" {
		return nil
	}
	l := link{Journal: j.path, Login: j.config.Login}
	text, _ := json.Marshal(l) // It holds only strings.
	if old, _ := os.ReadFile(l.path(j.channel)); bytes.Equal(old, text) {
		return nil
	}
	if err := statefile.MakeDir(journalsOf(j.channel), 0o750); err != nil {
		return err
	}
	return statefile.Write(l.path(j.channel), text)
}

// channelJournals returns the journals of the channel's sinks, past and present. It removes the links that lead nowhere.
func (j *journal) channelJournals() (links []link) {
	if j.queue == nil {
		return nil
	}
	for _, l := range linksOf(j.channel) {
		if _, err := os.Stat(l.Journal); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(l.path(j.channel))
		} else {
			links = append(links, l)
		}
	}
	return append(links, j.journalsIn(journalsOf(j.channel))...)
}

func linksOf(channel string) (links []link) {
	for _, path := range filesIn(journalsOf(channel), ".link") {
		var l link
		if text, _ := os.ReadFile(path); json.Unmarshal(text, &l) == nil && l.path(channel) == path {
			links = append(links, l)
		}
	}
	return links
}

// canFinish is false for staged files, which stay with the journal that they lie beside.
func (j *journal) canFinish(other *idle) bool {
	for _, e := range other.entries {
		if e.staged() || e.Name.Root != dfs.LocalRoot && other.Login != j.config.Login {
			return false
		}
	}
	return true
}
