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
	lineage         lineage
	// foreign says that the folder holds another repository's checkpoint, and file is nil.
	// That stays until there is progress, so a mistyped root or query costs nothing.
	foreign bool
	file    *os.File
	// last is the latest record, without its marks.
	last record
	// size is the file's length, and compactSize what that was after its last rewrite.
	size, compactSize int
	// broken ends all writing, since a line after a torn one would read as damage.
	broken error
}

// openJournal returns the state as it was found. Nothing can be appended before a call of begin.
func openJournal(dir, repository string) (*journal, State, error) {
	lock, err := statefile.Own(filepath.Join(dir, lockName))
	if err != nil {
		return nil, State{}, err
	}
	found, err := ReadState(dir)
	if err != nil {
		return nil, State{}, errors.Join(err, lock.Close())
	}
	return &journal{dir: dir, repository: repository, lock: lock, foreign: found.Repository != repository && found.Repository != ""}, found, nil
}

// begin makes state the one that later records follow. On a full disk it leaves the journal broken.
func (j *journal) begin(state State) error {
	j.lineage = state.lineage
	_, err := j.lock.Renew()
	if err == nil && !j.foreign {
		err = j.rewrite(state)
	}
	if statefile.IsDiskFull(err) {
		j.broken, err = err, nil
	}
	return err
}

// takeOver replaces another repository's checkpoint, if that is still there.
func (j *journal) takeOver() error {
	if j.broken == nil && j.foreign {
		j.broken, j.foreign = j.rewrite(State{}), false
	}
	return j.broken
}

func (j *journal) rewrite(state State) error {
	j.last = record{at: state.StoredAt, documents: state.Documents, cursor: state.Cursor}
	whole := j.last
	whole.marks = make([]Mark, 0, len(state.Marks))
	for key, value := range state.Marks {
		whole.marks = append(whole.marks, Mark{Key: key, Value: value})
	}
	path, text := filepath.Join(j.dir, fileName), whole.appendTo(appendHeading(nil, j.repository, j.lineage))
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
func (j *journal) markInDoubt(marks []Mark, doubt func(value string) string) error {
	r := j.last
	r.marks = make([]Mark, 0, len(marks))
	for _, m := range marks {
		if !m.Expired {
			r.marks = append(r.marks, Mark{Key: m.Key, Value: doubt(m.Value)})
		}
	}
	if len(r.marks) == 0 {
		return nil
	}
	return j.append(r)
}

func (j *journal) append(r record) error {
	if err := j.takeOver(); err != nil {
		return err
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
