package rolling

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"flume-agent/internal/store/statefile"
)

// open makes sure that the journal is locked and on disk. It is called again and again, since the disk may
// have been full, or the folder deleted. It returns the unfinished files that it learned of, even with an error.
func (j *journal) open() (found []entry, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lock == nil || !j.lock.Held() {
		found, err = j.takeSlot()
		if err != nil {
			return nil, err
		}
	}
	if j.file == nil || statefile.IsGone(j.file) {
		if err := j.rewrite(); err != nil {
			return found, err
		}
	}
	if j.loaded {
		return found, nil
	}
	siblings, _ := os.ReadDir(j.dir)
	for _, sibling := range siblings {
		if strings.HasSuffix(sibling.Name(), ".journal") {
			adopted, err := j.adopt(filepath.Join(j.dir, sibling.Name()))
			found = append(found, adopted...)
			if err != nil {
				return found, err
			}
		}
	}
	j.loaded, j.everLoaded = true, true
	return found, nil
}

// takeSlot locks and reads the first journal in dir that is not locked, since agents on one machine often share their names.
func (j *journal) takeSlot() (found []entry, err error) {
	_ = j.unlock() // Its file is gone.
	for slot := 1; j.lock == nil; slot++ {
		j.path = filepath.Join(j.dir, fmt.Sprintf("%d.journal", slot))
		j.lock, err = statefile.Own(j.path + ".lock")
		if err != nil && !errors.Is(err, statefile.ErrLocked) {
			return nil, err
		}
	}
	if _, err = j.lock.Renew(); err == nil { // Own lets a full disk pass.
		found, err = j.load(j.path)
	}
	if err != nil {
		return nil, errors.Join(err, j.unlock())
	}
	return found, nil
}

func (j *journal) unlock() error {
	j.drop()
	lock := j.lock
	j.lock, j.loaded = nil, false
	if lock == nil {
		return nil
	}
	return lock.Close()
}

// adopt takes over the entries of another journal, unless it is in use, perhaps as this one.
func (j *journal) adopt(path string) ([]entry, error) {
	lock, err := statefile.Lock(path + ".lock")
	if err != nil {
		return nil, nil
	}
	defer lock.Close()
	found, err := j.load(path)
	if err == nil {
		err = j.rewrite()
	}
	if err == nil {
		err = os.RemoveAll(path)
	}
	return found, err
}

// load adds the entries of the journal at path, and returns those that are new.
func (j *journal) load(path string) (found []entry, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := parseJournal(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	known := map[Name]bool{}
	for _, e := range j.entries {
		known[*e.Name] = true
	}
	for _, e := range entries {
		if known[*e.Name] {
			continue
		}
		if j.everLoaded {
			e.Boot = "" // It may be an old copy of this journal, which lacks later writes.
		}
		j.lastID++
		e.ID = j.lastID
		j.entries[e.ID] = e
		found = append(found, e)
	}
	return found, nil
}
