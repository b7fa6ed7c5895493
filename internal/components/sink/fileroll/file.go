package fileroll

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// writeMark is an extended attribute, "1 START END", that holds the range of
// the latest write to a file until the file is closed. A kill can stop a write
// at any page, and the mark lets the next run cut off exactly that write.
const writeMark = "user.flume-agent.write"

// file is an output file. It is locked, which tells it from one that a crash left.
type file struct {
	*os.File
	fd   int
	size int64
	// kept is the size after the last batch that was written whole.
	kept int64
	// delivered is the events in those batches, which a deletion would take.
	delivered int64
	// durable says that a sync follows each batch.
	durable bool
}

func create(path string, durable bool) (*file, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	fd := int(f.Fd())
	_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // Where there are no locks, mend gets none either.
	return &file{File: f, fd: fd, durable: durable}, nil
}

// refresh catches up with what others did to the file, and reports whether it still has a name.
func (f *file) refresh() bool {
	var stat unix.Stat_t
	if unix.Fstat(f.fd, &stat) != nil {
		return false
	}
	f.size, f.kept = stat.Size, stat.Size
	return stat.Nlink > 0
}

// Write appends whole records.
func (f *file) Write(records []byte) (int, error) {
	mark := strconv.AppendInt(append(make([]byte, 0, 48), "1 "...), f.size, 10)
	mark = strconv.AppendInt(append(mark, ' '), f.size+int64(len(records)), 10)
	_ = unix.Fsetxattr(f.fd, writeMark, mark, 0) // Not every file system has attributes.
	n, err := f.File.Write(records)
	if f.durable {
		// The disk can work on these while the next are encoded. The sync reports any failure.
		_ = unix.SyncFileRange(f.fd, f.size, int64(n), unix.SYNC_FILE_RANGE_WRITE)
	}
	f.size += int64(n)
	return n, err
}

func (f *file) sync() error {
	if err := unix.Fdatasync(f.fd); err != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

// close cuts off a batch that failed, and removes the file if that leaves nothing.
func (f *file) close() error {
	var err error
	if f.size > f.kept {
		err = f.Truncate(f.kept)
	}
	if err == nil {
		_ = unix.Fremovexattr(f.fd, writeMark)
		if f.kept == 0 {
			_ = os.Remove(f.Name())
		}
	}
	return errors.Join(err, f.Close())
}

// mend cuts off the write that a crash interrupted in the file at path, if any, and returns how many bytes that was.
func mend(path string) (int64, error) {
	if _, err := unix.Lgetxattr(path, writeMark, nil); err != nil {
		return 0, nil
	}
	opened, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	f := &file{File: opened, fd: int(opened.Fd())}
	var start, end int64
	if unix.Flock(f.fd, unix.LOCK_EX|unix.LOCK_NB) != nil || !f.refresh() || f.readMark(&start, &end) != nil {
		return 0, f.Close() // It is another sink's.
	}
	if start < f.size && f.size < end {
		f.kept = start
	}
	return f.size - f.kept, f.close()
}

func (f *file) readMark(start, end *int64) error {
	mark := make([]byte, 48)
	n, err := unix.Fgetxattr(f.fd, writeMark, mark)
	if err == nil {
		_, err = fmt.Sscanf(string(mark[:n]), "1 %d %d", start, end)
	}
	return err
}
