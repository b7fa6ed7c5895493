package hdfs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"flume-agent/internal/statefile"
)

// entry is the journal's knowledge of one unfinished file, and also a line of
// the journal. The range of each write is recorded before the write is made, so
// that a torn one can be cut off exactly, whatever the file's format.
type entry struct {
	ID int64 `json:"id"`
	// Name and Boot are on an entry's first line only.
	Name *fileName `json:"name,omitempty"`
	// Boot is the boot of the machine in which the entry was written.
	Boot string `json:"boot,omitempty"`
	// Owned says that the file was created. Until then the name may be another writer's.
	Owned bool  `json:"owned,omitempty"`
	Start int64 `json:"start,omitempty"`
	End   int64 `json:"end,omitempty"`
	Done  bool  `json:"done,omitempty"`
}

const (
	journalHeader = "flume-agent hdfs journal 1\n"
	// compactAfter is how many bytes are appended before the journal is written anew.
	compactAfter = 4 << 20
)

// journal lists a sink's unfinished files. It is safe for concurrent use.
type journal struct {
	dir  string
	sync bool
	boot string

	// syncing lets the records that arrive during one sync share the next. It is taken before mu.
	syncing sync.Mutex

	mu   sync.Mutex
	path string
	// lock is nil while the journal has no place in dir.
	lock     io.Closer
	lockInfo fs.FileInfo
	// loaded says that all that dir had was read since the lock was taken, and everLoaded that it once was.
	loaded, everLoaded bool
	entries            map[int64]entry
	lastID             int64
	// file is nil when the journal must be written anew.
	file            *os.File
	fileInfo        fs.FileInfo
	appended        int
	written, synced int64
}

var errNoJournal = errors.New("the journal is not open")

func newJournal(dir string, sync bool) *journal {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return &journal{dir: dir, sync: sync, boot: strings.TrimSpace(string(boot)), entries: map[int64]entry{}}
}

// open makes sure that the journal is locked and on disk. It is called again and again, since the disk may
// have been full, or the folder deleted. It returns the unfinished files that it learned of, even with an error.
func (j *journal) open() (found []entry, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lock == nil || !isAt(j.path+".lock", j.lockInfo) {
		if found, err = j.takeSlot(); err != nil {
			return nil, err
		}
	}
	if j.file == nil || !isAt(j.path, j.fileInfo) {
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
			if found = append(found, adopted...); err != nil {
				return found, err
			}
		}
	}
	j.loaded, j.everLoaded = true, true
	return found, nil
}

// isAt reports whether path still names that file.
func isAt(path string, file fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, file)
}

// takeSlot locks and reads the first journal in dir that is not locked, since agents on one machine often share their names.
func (j *journal) takeSlot() (found []entry, err error) {
	_ = j.unlock() // Its file is gone.
	for slot := 1; j.lock == nil; slot++ {
		j.path = filepath.Join(j.dir, fmt.Sprintf("%d.journal", slot))
		if j.lock, err = statefile.Lock(j.path + ".lock"); err != nil && !errors.Is(err, statefile.ErrLocked) {
			return nil, err
		}
	}
	if j.lockInfo, err = os.Stat(j.path + ".lock"); err == nil {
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
	known := map[fileName]bool{}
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

// complete reports whether e's last write is surely its file's last. A reboot can lose unsynced lines.
func (j *journal) complete(e entry) bool { return e.Boot != "" && e.Boot == j.boot }

// claim records a name before the file is created.
func (j *journal) claim(name fileName) (entry, error) {
	j.mu.Lock()
	j.lastID++
	e := entry{ID: j.lastID, Name: &name, Boot: j.boot}
	j.mu.Unlock()
	err := j.record(e)
	if err != nil {
		j.forget(e)
	}
	return e, err
}

// update records e's range.
func (j *journal) update(e entry) error {
	e.Name, e.Boot = nil, ""
	return j.record(e)
}

// forget drops e. If that is lost, the next start merely finds nothing to do for it.
func (j *journal) forget(e entry) { _, _ = j.append(entry{ID: e.ID, Done: true}) }

func (j *journal) record(line entry) error {
	position, err := j.append(line)
	if err != nil || !j.sync {
		return err
	}
	j.syncing.Lock()
	defer j.syncing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if file, through := j.file, j.written; j.synced < position && file != nil {
		j.mu.Unlock()
		err := file.Sync()
		j.mu.Lock()
		if err == nil {
			j.synced = max(j.synced, through)
		} else if j.file == file {
			j.drop() // A failed sync is never tried again on the same file.
		}
	}
	if j.synced < position {
		return j.rewrite()
	}
	return nil
}

func (j *journal) append(line entry) (position int64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	apply(j.entries, line)
	j.written++
	if j.file == nil || j.appended > compactAfter {
		return j.written, j.rewrite()
	}
	n, err := j.file.Write(appendLine(nil, line))
	j.appended += n
	if err != nil {
		j.drop()
	}
	return j.written, err
}

func appendLine(dst []byte, line entry) []byte {
	text, _ := json.Marshal(line) // An entry holds only strings, numbers and switches.
	return append(append(dst, text...), '\n')
}

func (j *journal) rewrite() (err error) {
	j.drop()
	if j.lock == nil {
		return errNoJournal
	}
	text := []byte(journalHeader)
	for _, e := range j.entries {
		text = appendLine(text, e)
	}
	if err := statefile.Write(j.path, text); err != nil {
		return err
	}
	j.synced, j.appended = j.written, 0
	if j.fileInfo, err = os.Stat(j.path); err != nil {
		return err
	}
	j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func (j *journal) drop() {
	if j.file != nil {
		_ = j.file.Close()
		j.file = nil
	}
}

// close saves what is unfinished for the next start.
func (j *journal) close() error {
	_, err := j.open()
	if err == nil {
		err = j.rewrite()
	}
	if len(j.entries) == 0 {
		err = nil // The next start needs nothing from it.
	}
	return errors.Join(err, j.unlock())
}
