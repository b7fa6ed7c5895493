package taildir

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"syscall"
)

// markBytes is how much content a mark covers at most.
const markBytes = 512

// mark is an offset in a file with a checksum of the bytes just before it, so
// that it is valid only in the content that it was taken from. The zero mark is
// the start of any file.
type mark struct {
	Offset int64  `json:"offset"`
	Length int    `json:"length"`
	Sum    uint32 `json:"crc32"`
}

// markAfter marks offset, given bytes that end there.
func markAfter(before []byte, offset int64) mark {
	before = before[max(0, len(before)-markBytes):]
	return mark{offset, len(before), crc32.ChecksumIEEE(before)}
}

// endAfter is markAfter for the end of a file. It leaves out zeros, which may yet become data.
func endAfter(before []byte, offset int64) mark {
	if i := bytes.LastIndex(before, []byte(shortestHole)); i >= 0 {
		before = before[i+len(shortestHole):]
	}
	return markAfter(before, offset)
}

func (m mark) start() int64 { return m.Offset - int64(m.Length) }

// allValid reports whether marks that were stored are such as the source takes.
func allValid(marks ...mark) bool {
	return !slices.ContainsFunc(marks, func(m mark) bool { return m.Length < 0 || m.Length > markBytes || m.Offset < int64(m.Length) })
}

// leads reports whether data, read from m.start, begins with the bytes that m covers.
func (m mark) leads(data []byte) bool {
	return len(data) >= m.Length && crc32.ChecksumIEEE(data[:m.Length]) == m.Sum
}

// content is an open file.
type content struct {
	*os.File
	// gzip, if set, is read in place of the file's own bytes.
	gzip *gzipText
}

func contentOf(opened *os.File, f *file) content {
	if f.gzip != nil {
		return content{opened, &gzipText{file: opened}}
	}
	return content{File: opened}
}

func (c content) status() (status, error) {
	var raw syscall.Stat_t
	err := syscall.Fstat(int(c.Fd()), &raw)
	return statusFrom(&raw), err
}

// readAt fills buffer, as far as the file reaches.
func (c content) readAt(buffer []byte, offset int64) (_ []byte, err error) {
	var n int
	if c.gzip != nil {
		n, err = c.gzip.ReadAt(buffer, offset)
	} else {
		n, err = c.ReadAt(buffer, offset)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], err
}

// before returns the bytes that a mark at offset would cover, or fewer if the file is shorter.
func (c content) before(offset int64, scratch *[markBytes]byte) ([]byte, error) {
	length := min(offset, markBytes)
	return c.readAt(scratch[:length], offset-length)
}

func (c content) markAt(offset int64) (mark, error) {
	data, err := c.before(offset, new([markBytes]byte))
	return markAfter(data, offset), err
}

// has reports whether m is valid in the file.
func (c content) has(m mark, scratch *[markBytes]byte) (bool, error) {
	data, err := c.readAt(scratch[:m.Length], m.start())
	return m.leads(data), err
}

// hasAll reports whether all the marks are valid in the file.
func (c content) hasAll(scratch *[markBytes]byte, marks ...mark) (bool, error) {
	for _, m := range marks {
		if has, err := c.has(m, scratch); !has || err != nil {
			return false, err
		}
	}
	return true, nil
}

// head marks the end of the first line. It is zero until there is one.
func (c content) head(scratch *[markBytes]byte) (mark, error) {
	var start int64
	data, err := c.readAt(scratch[:], 0)
	if startsHole(data) {
		start, err = c.skipHole(0)
		if start == 0 {
			return mark{}, err
		}
		data, err = c.readAt(scratch[:], start)
	}
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		data = data[:i+1]
	} else if len(data) < markBytes {
		return mark{}, err
	}
	// Zeros may yet become data.
	data, _, _ = bytes.Cut(data, []byte(shortestHole))
	return markAfter(data, start+int64(len(data))), err
}

// headOf returns the head of the text in a file that is not open, or zero if it cannot be read.
func headOf(path string) mark {
	opened, err := openLog(path)
	if err != nil {
		return mark{}
	}
	defer opened.Close()
	c := content{File: opened}
	if isGzipName(path) {
		c.gzip = &gzipText{file: opened}
	}
	head, _ := c.head(new([markBytes]byte))
	return head
}
