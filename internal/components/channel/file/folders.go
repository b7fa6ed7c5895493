package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"flume-agent/internal/java/flumelog"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/store/wal"
)

const lockName = "flume-agent.lock"

// LockPath returns a file that the channel's agent makes, and so owns.
func LockPath(folders wal.Folders) string { return filepath.Join(folders.Checkpoint, lockName) }

// distinct lists the folders once each: the checkpoint may live with the data.
func distinct(folders wal.Folders) []string {
	if slices.Contains(folders.Data, folders.Checkpoint) {
		return folders.Data
	}
	return append([]string{folders.Checkpoint}, folders.Data...)
}

// claimAll makes the folders, and keeps other channels out of them. What a full disk does not allow is left for later.
func claimAll(folders wal.Folders) (*locks, error) {
	dirs := distinct(folders)
	if err := flumelog.CheckStopped(dirs); err != nil {
		return nil, err
	}
	held := newLocks(syscall.LOCK_EX)
	for _, dir := range dirs {
		err := held.claim(dir)
		if errors.Is(err, statefile.ErrLocked) {
			err = fmt.Errorf("%w, or by a channel command that has yet to end; each file channel needs a checkpointDir and dataDirs of its own, and the defaults are the same for all", err)
		}
		if err != nil && !wal.IsDiskFull(err) {
			return nil, errors.Join(err, held.Close())
		}
	}
	return held, nil
}

// lockExisting makes nothing, since a file made here might belong to another user than the agent's.
// It is for reading, so it keeps out only those who write.
func lockExisting(dirs []string) (io.Closer, error) {
	held := newLocks(syscall.LOCK_SH)
	for _, dir := range dirs {
		for _, path := range []string{filepath.Join(dir, lockName), dir} {
			if err := held.lock(path, 0); err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, errors.Join(err, held.Close())
			}
		}
	}
	return held, nil
}

// locks is the locks on a channel's folders. Each folder is locked itself, which needs no
// space and outlasts the deletion of its files, and by a lock file, which earlier releases look for.
type locks struct {
	// mode is LOCK_EX or LOCK_SH.
	mode int

	mu sync.Mutex
	// held is by path, and nil after Close.
	held map[string]heldLock
}

type heldLock struct {
	file *os.File
	info os.FileInfo
}

func newLocks(mode int) *locks { return &locks{mode: mode, held: map[string]heldLock{}} }

// claim makes and locks a folder, and does so again if it was deleted or replaced.
func (l *locks) claim(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		return wal.ErrClosed
	}
	if err := statefile.MakeDir(dir, 0o750); err != nil {
		return err
	}
	if err := l.lock(dir, 0); err != nil {
		return err
	}
	if err := l.lock(filepath.Join(dir, lockName), os.O_CREATE); !wal.IsDiskFull(err) {
		return err
	}
	return nil
}

// lock locks what is at path, unless it holds that already.
func (l *locks) lock(path string, flag int) error {
	if old, ok := l.held[path]; ok {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, old.info) {
			return nil
		}
		delete(l.held, path)
		_ = old.release() // It guards nothing now.
	}
	f, err := os.OpenFile(path, os.O_RDONLY|flag, 0o640)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		err = syscall.Flock(int(f.Fd()), l.mode|syscall.LOCK_NB)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = statefile.ErrLocked
	}
	if err != nil {
		return errors.Join(fmt.Errorf("lock %s: %w", path, err), f.Close())
	}
	l.held[path] = heldLock{f, info}
	return nil
}

func (l *locks) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for _, lock := range l.held {
		err = errors.Join(err, lock.release())
	}
	l.held = nil
	return err
}

// release unlocks before it closes, since a child process between fork and exec shares the descriptor.
func (h heldLock) release() error {
	return errors.Join(syscall.Flock(int(h.file.Fd()), syscall.LOCK_UN), h.file.Close())
}
