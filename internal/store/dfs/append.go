package dfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// appendFile is a local file that is open with O_APPEND, so that a write after a truncation leaves no hole.
type appendFile struct {
	file *os.File
	fd   int
	// size is what the writes add up to, and kept is the size at the last Sync.
	size, kept int64
}

func newAppendFile(file *os.File) appendFile { return appendFile{file: file, fd: int(file.Fd())} }

func (f *appendFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.size += int64(n)
	return n, err
}

// stat returns the file's size. It fails with ErrDeleted if the file has no name left, which NFS
// says with a stale handle, and with ErrTruncated if the file is shorter than what was written.
func (f *appendFile) stat() (size int64, err error) {
	var stat syscall.Stat_t
	switch err = syscall.Fstat(f.fd, &stat); {
	case err == nil && stat.Nlink == 0, errors.Is(err, syscall.ESTALE):
		err = ErrDeleted
	case err == nil && stat.Size < f.size:
		err = ErrTruncated
	case err == nil:
		return stat.Size, nil
	}
	return stat.Size, &fs.PathError{Op: "stat", Path: f.file.Name(), Err: err}
}

// checkAtClose is stat for Close. It leaves in a truncated file only what remains of the synced data.
func (f *appendFile) checkAtClose() error {
	size, err := f.stat()
	if !errors.Is(err, ErrTruncated) {
		return err
	}
	left := min(size, f.kept)
	if unsynced := f.size - f.kept; unsynced > 0 {
		// The offset is the end of the last write, which tells where a write after the truncation went.
		end, err := f.file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		left = min(left, max(0, end-unsynced))
	}
	truncation := Truncation{Left: left, Cut: f.kept - left}
	f.size, f.kept = left, left
	if left < size {
		return errors.Join(truncation, f.file.Truncate(left))
	}
	return truncation
}
