package rolling

import (
	"errors"
	"os"
	"strings"
	"sync"

	"flume-agent/internal/store/statefile"
)

// compactAfter is how many bytes are appended before the journal is written anew.
const compactAfter = 4 << 20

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
	lock *statefile.Owner
	// loaded says that all that dir had was read since the lock was taken, and everLoaded that it once was.
	loaded, everLoaded bool
	entries            map[int64]entry
	lastID             int64
	// file is nil when the journal must be written anew.
	file            *os.File
	appended        int
	written, synced int64
}

var errNoJournal = errors.New("the journal is not open")

func newJournal(dir string, sync bool) *journal {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return &journal{dir: dir, sync: sync, boot: strings.TrimSpace(string(boot)), entries: map[int64]entry{}}
}

// complete reports whether e's last write is surely its file's last. A reboot can lose unsynced lines.
func (j *journal) complete(e entry) bool { return e.Boot != "" && e.Boot == j.boot }

// claim records a name before the file is created.
func (j *journal) claim(name Name) (entry, error) {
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
