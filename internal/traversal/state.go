package traversal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"flume-agent/internal/store/statefile"
)

// The files of a state folder.
const (
	fileName = "checkpoint"
	lockName = "lock"
)

// State is what a state folder holds. Repository is empty if it holds nothing.
type State struct {
	Checkpoint
	Repository string
	StoredAt   time.Time
	// Documents counts the additions and deletions that have become safe.
	Documents int64

	lineage
}

// ReadState reads a state folder, which may be in use.
func ReadState(dir string) (State, error) {
	path := filepath.Join(dir, fileName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	state, err := parseState(text)
	if err != nil {
		return State{}, fmt.Errorf("cannot use %s: %w; `flume-agent traversal reset` starts from the beginning", path, err)
	}
	return state, nil
}

// Reset removes the checkpoint from a state folder that is not in use, and reports whether there was one.
func Reset(dir string) (found bool, err error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	lock, err := statefile.Lock(filepath.Join(dir, lockName))
	if errors.Is(err, statefile.ErrLocked) {
		return true, fmt.Errorf("%s is in use; stop the agent first", dir)
	} else if err != nil {
		return true, err
	}
	return true, errors.Join(os.Remove(path), statefile.SyncDir(dir), lock.Close())
}

// String describes the state for a person, one fact a line.
func (s State) String() string {
	if s.Repository == "" {
		return "no checkpoint: the traversal starts from the beginning\n"
	}
	stored, doubtful := "never", 0
	if !s.StoredAt.IsZero() {
		stored = s.StoredAt.Local().Format(time.RFC3339)
	}
	for _, value := range s.Marks {
		if strings.HasPrefix(value, InDoubt) {
			doubtful++
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "repository  %s\ncheckpoint  %s\nstored      %s\n", s.Repository, s.Cursor, stored)
	fmt.Fprintf(&text, "documents   %d sent, %d tracked, %d to be sent again\n", s.Documents, len(s.Marks), doubtful)
	return text.String()
}
