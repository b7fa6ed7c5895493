package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"flume-agent/internal/store/statefile"
	"flume-agent/internal/store/wal"
)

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
		_ = statefile.Release(old.file) // It guards nothing now.
	}
	f, err := os.OpenFile(path, os.O_RDONLY|flag, 0o640)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		err = statefile.TryLock(f, l.mode)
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
		err = errors.Join(err, statefile.Release(lock.file))
	}
	l.held = nil
	return err
}
