package dfs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// writeMark is an extended attribute, "1 START END", that holds the range of
// the latest write to a file until the file is closed. A kill can stop a write
// at any page, and the mark lets the next run cut off exactly that write.
const writeMark = "user.flume-agent.write"

// Marked returns the local disk for a writer that keeps no journal. Each Write must be whole records. Closing a
// file cuts off what followed its last Sync, and removes it if that leaves nothing. After a crash, Mend cuts off a torn Write.
func Marked(sync bool) FileSystem { return marked{local{sync}, true} }

// Unmarked is Marked(true) for a writer whose journal decides what is cut off after a crash. Mend leaves its files alone.
func Unmarked() FileSystem { return marked{local{true}, false} }

type marked struct {
	local
	marks bool
}

func (m marked) Create(path string) (File, error) {
	opened, err := m.create(path)
	if err != nil {
		return nil, err
	}
	f := &markedFile{appendFile: newAppendFile(opened), sync: m.sync, marks: m.marks}
	_ = f.lock() // Where there are no locks, Mend gets none either.
	return f, nil
}

// markedFile is locked, which tells it from a file that a crash left.
type markedFile struct {
	appendFile
	sync, marks bool
	refreshed   time.Time
}

func (f *markedFile) lock() error { return unix.Flock(f.fd, unix.LOCK_EX|unix.LOCK_NB) }

// refresh catches up with what others added to the file.
func (f *markedFile) refresh() error {
	size, err := f.stat()
	if err == nil {
		f.size, f.kept, f.refreshed = size, size, time.Now()
	}
	return err
}

func (f *markedFile) End() (_ int64, err error) {
	// Batches that follow each other closely share one look at the file, which Sync takes.
	if f.size == f.kept && time.Since(f.refreshed) > time.Millisecond {
		err = f.refresh()
	}
	return f.size, err
}

func (f *markedFile) Write(records []byte) (int, error) {
	if _, err := f.End(); err != nil {
		return 0, err
	}
	if f.marks {
		mark := strconv.AppendInt(append(make([]byte, 0, 48), "1 "...), f.size, 10)
		mark = strconv.AppendInt(append(mark, ' '), f.size+int64(len(records)), 10)
		_ = unix.Fsetxattr(f.fd, writeMark, mark, 0) // Not every file system has attributes.
	}
	start := f.size
	n, err := f.appendFile.Write(records)
	if f.sync {
		// The disk can work on these while the next are encoded. Sync reports any failure.
		_ = unix.SyncFileRange(f.fd, start, int64(n), unix.SYNC_FILE_RANGE_WRITE)
	}
	return n, err
}

func (f *markedFile) Sync() error {
	if f.sync {
		if err := unix.Fdatasync(f.fd); err != nil {
			return &os.PathError{Op: "sync", Path: f.file.Name(), Err: err}
		}
	}
	return f.refresh()
}

func (f *markedFile) Close() error {
	err := f.checkAtClose()
	if err == nil && f.size > f.kept {
		err = f.file.Truncate(f.kept)
	}
	if err == nil || errors.Is(err, ErrTruncated) {
		_ = unix.Fremovexattr(f.fd, writeMark)
		if f.kept == 0 {
			_ = os.Remove(f.file.Name())
		}
	}
	return errors.Join(err, f.file.Close())
}

// Mend cuts off the write that a crash interrupted in a file of Marked, if any, and returns how many bytes that was.
// It leaves any other file as it is.
func Mend(path string) (int64, error) {
	if _, err := unix.Lgetxattr(path, writeMark, nil); err != nil {
		return 0, nil
	}
	opened, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	f := &markedFile{appendFile: newAppendFile(opened)}
	start, end, err := f.takeOver()
	if err != nil {
		return 0, opened.Close() // It is another writer's.
	}
	if start < f.size && f.size < end {
		f.kept = start
	}
	cut := f.size - f.kept
	return cut, f.Close()
}

// takeOver locks a file that has no writer, and returns its mark.
func (f *markedFile) takeOver() (start, end int64, err error) {
	if err := f.lock(); err != nil {
		return 0, 0, err
	}
	if err := f.refresh(); err != nil {
		return 0, 0, err
	}
	mark := make([]byte, 48)
	n, err := unix.Fgetxattr(f.fd, writeMark, mark)
	if err == nil {
		_, err = fmt.Sscanf(string(mark[:n]), "1 %d %d", &start, &end)
	}
	return start, end, err
}
