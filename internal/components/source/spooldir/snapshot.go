package spooldir

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// errChanged takes the place of io.EOF in a file that was written to after it was opened.
var errChanged = errors.New("the file changed while it was being read")

// version tells one state of a file from another.
type version struct {
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // Unix nanoseconds
}

func versionOf(info fs.FileInfo) version {
	raw, _ := info.Sys().(*syscall.Stat_t)
	return version{raw.Ino, info.Size(), info.ModTime().UnixNano()}
}

// snapshot reads a file as it was when it was opened.
type snapshot struct {
	version
	path string
	ends uint32
	// start is where a byte order mark would be.
	start [2]byte

	file    *os.File
	section *io.SectionReader
}

func openFile(path string) (*os.File, error) {
	// Without O_NONBLOCK, a named pipe that took the file's place would block us.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func openSnapshot(path string) (*snapshot, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s := &snapshot{version: versionOf(info), path: path, file: file, section: io.NewSectionReader(file, 0, info.Size())}
	if _, err := file.ReadAt(s.start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, file.Close())
	}
	s.ends, err = s.sumEnds(s.Size)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// sumEnds is a checksum of both ends of the file's first size bytes.
func (s *snapshot) sumEnds(size int64) (sum uint32, err error) {
	const endBytes = 4096
	buffer := make([]byte, min(size, endBytes))
	for _, offset := range []int64{0, size - int64(len(buffer))} {
		n, err := s.file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		sum = crc32.Update(sum, crc32.IEEETable, buffer[:n])
	}
	return sum, nil
}

func (s *snapshot) Read(p []byte) (int, error) {
	n, err := s.section.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(s.verify(), err)
	}
	return n, err
}

func (s *snapshot) Seek(offset int64, whence int) (int64, error) {
	return s.section.Seek(offset, whence)
}

// verify returns an error unless the file is as it was.
func (s *snapshot) verify() error {
	info, err := s.file.Stat()
	if err == nil && versionOf(info) != s.version {
		return errChanged
	}
	return err
}

func (s *snapshot) close() { _ = s.file.Close() } // It was only read.
