package wal

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"flume-agent/internal/store/statefile"
)

// fileSystem is what the log needs of a disk. Tests put one in its place that loses power.
type fileSystem interface {
	Open(path string, flag int) (file, error)
	ID(path string) (fileID, error)
	List(dir string) ([]string, error)
	Link(path, link string) error
	Rename(from, to string) error
	Remove(path string) error
	SyncDir(dir string) error
	// Free returns the bytes that may still be written in dir.
	Free(dir string) (int64, error)
}

type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	ID() (fileID, error)
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the file's contents and size durable.
	Sync() error
}

// fileID tells a file from another of the same name.
type fileID struct{ device, inode uint64 }

func openWithID(fs fileSystem, path string, flag int) (file, fileID, error) {
	f, err := fs.Open(path, flag)
	if err != nil {
		return nil, fileID{}, err
	}
	id, err := f.ID()
	if err != nil {
		return nil, id, errors.Join(err, f.Close())
	}
	return f, id, nil
}

// IsDiskFull reports whether err is for want of blocks, inodes or quota.
func IsDiskFull(err error) bool {
	return statefile.IsDiskFull(err) || errors.Is(err, ErrNoSpace)
}

// isDeleted reports whether err says that a path leads nowhere.
func isDeleted(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

type osFS struct{}

func (osFS) ID(path string) (fileID, error) { return idOf(os.Stat(path)) }

func idOf(info os.FileInfo, err error) (fileID, error) {
	if err != nil {
		return fileID{}, err
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}, nil
}

func (osFS) Open(path string, flag int) (file, error) {
	f, err := os.OpenFile(path, flag, 0o640)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (osFS) Link(path, link string) error { return os.Link(path, link) }
func (osFS) Rename(from, to string) error { return os.Rename(from, to) }
func (osFS) Remove(path string) error     { return os.Remove(path) }
func (osFS) SyncDir(dir string) error     { return statefile.SyncDir(dir) }

func (osFS) Free(dir string) (int64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(disk.Bavail) * disk.Frsize, nil
}

type osFile struct{ *os.File }

func (f osFile) ID() (fileID, error)  { return idOf(f.Stat()) }
func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

// WriteAt has the disk start on a large write, and so work while the next is encoded. Sync reports any failure of that.
func (f osFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	if n >= flushBytes {
		_ = unix.SyncFileRange(int(f.Fd()), offset, int64(n), unix.SYNC_FILE_RANGE_WRITE)
	}
	return n, err
}

func (f osFile) Sync() error {
	if err := syscall.Fdatasync(int(f.Fd())); err != nil {
		return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
	}
	return nil
}
