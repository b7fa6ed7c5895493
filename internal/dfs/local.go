package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"flume-agent/internal/statefile"
)

// local is file://. With sync, every change is on disk before its call returns.
type local struct{ sync bool }

func (local) CheckPath(path string) error { return checkPath(path) }

func (l local) Create(path string) (File, error) {
	if err := l.makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if err := l.syncParent(path); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return localFile{f, l.sync}, nil
}

// makeFolder is os.MkdirAll that also syncs each folder that gains an entry.
func (l local) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return l.syncParent(path)
}

func (l local) syncParent(path string) error {
	if !l.sync {
		return nil
	}
	return statefile.SyncDir(filepath.Dir(path))
}

func (local) Open(path string) (io.ReadCloser, error) {
	// Opening a pipe or a device could block for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	return os.Open(path)
}

func (local) Reclaim(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (local) Truncate(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(size), f.Sync(), f.Close())
}

func (l local) Rename(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
	}
	if err := l.makeFolder(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return l.syncParent(to)
}

func (local) Remove(path string) error { return os.Remove(path) }

type localFile struct {
	*os.File
	sync bool
}

func (f localFile) Append(data []byte) error {
	_, err := f.Write(data)
	if err == nil && f.sync {
		err = f.Sync()
	}
	if err == nil && Deleted(f.File) {
		return ErrDeleted
	}
	return err
}

func (f localFile) Close() error {
	if Deleted(f.File) {
		_ = f.File.Close()
		return ErrDeleted
	}
	return f.File.Close()
}

// Deleted reports whether an open file has no name left. NFS says so with a stale handle.
func Deleted(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return errors.Is(err, syscall.ESTALE)
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}

// DiskFull reports whether err will pass once there is space.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
