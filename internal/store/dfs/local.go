package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"flume-agent/internal/store/statefile"
)

// local is file://. With sync, every change is on disk before its call returns, or for a Write the Sync after it.
type local struct{ sync bool }

func (local) CheckPath(path string) error { return checkPath(path) }

func (l local) Create(path string) (File, error) {
	f, err := l.create(path, 0)
	if err != nil {
		return nil, err
	}
	return localFile{f, int(f.Fd()), l.sync}, nil
}

func (l local) create(path string, flags int) (*os.File, error) {
	if err := l.makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|flags, 0o666)
	if err != nil {
		return nil, err
	}
	if err := l.syncParent(path); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return f, nil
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
	fd   int
	sync bool
}

func (f localFile) Sync() error {
	if f.sync {
		if err := f.File.Sync(); err != nil {
			return err
		}
	}
	_, err := sizeOf(f.fd, f.Name())
	return err
}

func (f localFile) Close() error {
	_, err := sizeOf(f.fd, f.Name())
	return errors.Join(err, f.File.Close())
}

// sizeOf returns the size of an open file, or ErrDeleted if it has no name left. NFS says so with a stale handle.
func sizeOf(fd int, path string) (int64, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(fd, &stat)
	if err == nil && stat.Nlink == 0 || errors.Is(err, syscall.ESTALE) {
		err = ErrDeleted
	}
	if err != nil {
		return 0, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stat.Size, nil
}
