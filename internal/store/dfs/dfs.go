// Package dfs is the file systems that Hadoop paths name: hdfs:// and file://. It also finds the object stores.
package dfs

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

var (
	// ErrBusy says that the file system is still recovering a file. Ask again later.
	ErrBusy = errors.New("the file is being recovered")
	// ErrMaybeCreated marks a failed Create that may have left an empty file.
	ErrMaybeCreated = errors.New("an empty file may be left")
	// ErrDeleted says that something else deleted a file while it was open. A file that was moved is not deleted.
	ErrDeleted = errors.New("the file has been deleted")
	// ErrTruncated says that something else cut a local file short while it was open.
	ErrTruncated = errors.New("the file has been truncated")
)

// Truncation is the ErrTruncated of a Close. It tells how many of the synced bytes are left, and how many were cut.
type Truncation struct{ Left, Cut int64 }

func (Truncation) Error() string { return ErrTruncated.Error() }
func (Truncation) Unwrap() error { return ErrTruncated }

// FileSystem is what it takes to write files and to finish those of a dead writer.
// It is safe for concurrent use, and connects when first used. Paths are absolute.
type FileSystem interface {
	// CheckPath says why no file could ever have that path, without any I/O.
	CheckPath(path string) error
	// Create makes a new file and its folders, or fails with fs.ErrExist.
	Create(path string) (File, error)
	Open(path string) (io.ReadSeekCloser, error)
	// Reclaim takes a file from whoever has it open, and returns its final size or ErrBusy.
	// What the file holds is then stored, as after a Sync.
	Reclaim(path string) (size int64, err error)
	// Truncate shortens a reclaimed file. After ErrBusy, Reclaim tells when it is done.
	Truncate(path string, size int64) error
	// Rename fails with fs.ErrExist rather than replace a file.
	Rename(from, to string) error
	Remove(path string) error
}

// File is a file being written. After an error only Close may be called.
type File interface {
	io.Writer
	// End returns the offset at which the next Write will begin.
	End() (int64, error)
	// Sync returns once what was written is stored, and a new reader would see it.
	Sync() error
	// Close fails with ErrDeleted or a Truncation if what was written is gone. Sync may know that sooner.
	Close() error
}

// checkPath applies the limits that Linux and HDFS share.
func checkPath(path string) error {
	const longestPath, longestName, deepest = 4000, 255, 1000
	switch {
	case len(path) > longestPath || strings.Count(path, "/") > deepest:
		return fmt.Errorf("the path is over %d bytes long or %d folders deep", longestPath, deepest)
	case !utf8.ValidString(path) || strings.ContainsRune(path, 0):
		return errors.New("the path holds a NUL or is not UTF-8")
	}
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > longestName {
			return fmt.Errorf("a name in the path is over %d bytes long", longestName)
		}
	}
	return nil
}
