package traversal

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"flume-agent/internal/store/statefile"
)

// minCompaction is the growth in bytes below which the file is not worth rewriting.
const minCompaction = 256 << 10

// journal is a locked state folder. Each move of the checkpoint is appended to its file.
type journal struct {
	dir, repository string
	lock            *statefile.Owner
	// file is nil while the folder still holds another repository's checkpoint.
	file *os.File
	// last is the latest record, without its marks.
	last record
	// size is the file's length, and compactSize what that was after its last rewrite.
	size, compactSize int
	// broken ends all writing, since a line after a torn one would read as damage.
	broken error
}

// openJournal returns the state as it was found. One for another repository
// stays until there is progress to store, so a mistyped root or query costs nothing.
// On a full disk it returns a journal that is broken.
func openJournal(dir, repository string) (*journal, State, error) {
	lock, err := statefile.Own(filepath.Join(dir, lockName))
	if err != nil {
		return nil, State{}, err
	}
	j := &journal{dir: dir, repository: repository, lock: lock}
	found, err := ReadState(dir)
	if err == nil {
		_, err = lock.Renew()
	}
	if err == nil && (found.Repository == repository || found.Repository == "") {
		err = j.rewrite(found)
	}
	if statefile.IsDiskFull(err) {
		j.broken, err = err, nil
	}
	if err != nil {
		return nil, State{}, errors.Join(err, lock.Close())
	}
	return j, found, nil
}

func (j *journal) rewrite(state State) error {
	j.last = record{at: state.StoredAt, documents: state.Documents, cursor: state.Cursor}
	whole := j.last
	whole.marks = make([]Mark, 0, len(state.Marks))
	for key, value := range state.Marks {
		whole.marks = append(whole.marks, Mark{key, value})
	}
	path, text := filepath.Join(j.dir, fileName), whole.appendTo(appendHeading(nil, j.repository))
	if err := statefile.Write(path, text); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if j.file != nil {
		_ = j.file.Close() // It is synced, and no longer has a name.
	}
	j.file, j.size, j.compactSize = file, len(text), len(text)
	return nil
}

// restore makes the state folder again if it has been deleted, from the file that is still open.
func (j *journal) restore() (restored bool, err error) {
	if j.broken != nil {
		return false, j.broken
	}
	if _, err := j.lock.Renew(); err != nil {
		return false, err
	}
	if j.file == nil || !statefile.IsGone(j.file) {
		return false, nil
	}
	return true, j.compact()
}

// markInDoubt is written before a batch's events leave. Without it, a file that was
// sent just before a crash and deleted before the restart would stay in the index.
func (j *journal) markInDoubt(marks []Mark) error {
	if len(marks) == 0 {
		return nil
	}
	r := j.last
	r.marks = make([]Mark, len(marks))
	for i, m := range marks {
		r.marks[i] = Mark{m.Key, InDoubt}
	}
	return j.append(r)
}

func (j *journal) append(r record) error {
	if j.broken == nil && j.file == nil {
		j.broken = j.rewrite(State{})
	}
	if j.broken != nil {
		return j.broken
	}
	line := r.appendTo(nil)
	_, j.broken = j.file.Write(line)
	if j.broken == nil {
		j.broken = j.file.Sync()
	}
	if j.broken == nil {
		r.marks = nil
		j.last, j.size = r, j.size+len(line)
	}
	return j.broken
}

// compactIfLong waits for the file to grow severalfold, which keeps the total cost linear.
func (j *journal) compactIfLong() error {
	if j.size < 4*j.compactSize+minCompaction {
		return nil
	}
	return j.compact()
}

func (j *journal) compact() error {
	text, err := io.ReadAll(io.NewSectionReader(j.file, 0, int64(j.size)))
	var state State
	if err == nil {
		state, err = parseState(text)
	}
	if err == nil {
		err = j.rewrite(state)
	}
	j.broken = err
	return err
}

func (j *journal) close() error {
	if j.file == nil {
		return j.lock.Close()
	}
	return errors.Join(j.file.Close(), j.lock.Close())
}
