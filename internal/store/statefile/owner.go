package statefile

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// IsDiskFull reports whether err is for want of space, inodes or quota.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Owner is a lock for a component that outlasts a full disk and the deletion
// of its state folder. It is safe for concurrent use.
type Owner struct {
	path string

	mu sync.Mutex
	// lock is nil until there has been room for the lock file.
	lock *lock
}

// Own is like Lock, but leaves it to Renew if the disk has no room for the
// lock file. Nobody else can hold a lock on a file that does not exist.
func Own(path string) (*Owner, error) {
	o := &Owner{path: path}
	if _, err := o.Renew(); err != nil && !IsDiskFull(err) {
		return nil, err
	}
	return o, nil
}

// Held reports whether the file at the lock's path is the one that is locked.
func (o *Owner) Held() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.held()
}

func (o *Owner) held() bool { return o.lock != nil && !IsGone(o.lock.file) }

// Renew comes before each write of the state. If the lock is not held it makes
// the folder and takes the lock, and then reports that the state is to be written in whole.
func (o *Owner) Renew() (renewed bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held() {
		return false, nil
	}
	next, err := takeLock(o.path)
	if err != nil {
		return false, err
	}
	if o.lock != nil {
		_ = o.lock.Close() // It guards nothing any more.
	}
	o.lock = next
	return true, nil
}

// Close ends the lock.
func (o *Owner) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock == nil {
		return nil
	}
	return o.lock.Close()
}

// IsGone reports whether an open file is known to have been deleted, moved or replaced.
func IsGone(file *os.File) bool {
	named, err := os.Stat(file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	open, err := file.Stat()
	return errors.Is(err, syscall.ESTALE) || err == nil && !os.SameFile(open, named)
}
