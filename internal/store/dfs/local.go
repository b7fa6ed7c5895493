package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"flume-agent/internal/store/statefile"
)

// local is file://. With sync, every change is on disk before its call returns, or for a Write the Sync after it.
type local struct{ sync bool }

// Local returns the machine's own file system.
func Local(sync bool) FileSystem { return local{sync} }

func (local) CheckPath(path string) error { return checkPath(path) }

func (l local) Create(path string) (File, error) {
	f, err := l.create(path)
	if err != nil {
		return nil, err
	}
	return &localFile{newAppendFile(f), l.sync}, nil
}

func (l local) create(path string) (*os.File, error) {
	if err := l.makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	if err := l.syncParent(path); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(path))
	}
	return f, nil
}

func (l local) makeFolder(path string) error {
	if l.sync {
		return statefile.MakeDir(path, 0o777)
	}
	return os.MkdirAll(path, 0o777)
}

func (l local) syncParent(path string) error {
	if !l.sync {
		return nil
	}
	return statefile.SyncDir(filepath.Dir(path))
}

func (local) Open(path string) (io.ReadSeekCloser, error) {
	// Opening a pipe or a device could block for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	return os.Open(path)
}

func (l local) Reclaim(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if !l.sync || !info.Mode().IsRegular() {
		return info.Size(), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), errors.Join(f.Sync(), f.Close())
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

// errOtherWriter ends a file whose offsets are no longer those in its writer's journal.
var errOtherWriter = errors.New("something else has written to the file")

type localFile struct {
	appendFile
	sync bool
}

func (f *localFile) Sync() error {
	if f.sync {
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	size, err := f.End()
	if err == nil {
		f.kept = size
	}
	return err
}

func (f *localFile) End() (int64, error) {
	size, err := f.stat()
	if err == nil && size > f.size {
		err = &fs.PathError{Op: "write", Path: f.file.Name(), Err: errOtherWriter}
	}
	return f.size, err
}

func (f *localFile) Close() error { return errors.Join(f.checkAtClose(), f.file.Close()) }
