package statefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLocked says that another component or process holds a lock.
var ErrLocked = errors.New("in use by another component or agent")

// Lock takes the lock file at path, making it and its folder if need be. The
// lock ends with Close or with the process.
func Lock(path string) (io.Closer, error) {
	l, err := takeLock(path)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func takeLock(path string) (*lock, error) {
	if err := MakeDir(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o640)
	if err != nil {
		return nil, err
	}
	if err := TryLock(f, syscall.LOCK_EX); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &lock{f}, nil
}

type lock struct{ file *os.File }

func (l *lock) Close() error { return Release(l.file) }

// TryLock locks an open file or folder, or returns ErrLocked. mode is LOCK_EX or LOCK_SH.
func TryLock(f *os.File, mode int) error {
	err := syscall.Flock(int(f.Fd()), mode|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Release unlocks f and closes it. Closing is not enough, since a child process between fork and exec shares the descriptor.
func Release(f *os.File) error {
	return errors.Join(syscall.Flock(int(f.Fd()), syscall.LOCK_UN), f.Close())
}
