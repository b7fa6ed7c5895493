package taildir

import (
	"bytes"
	"errors"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

// Zeros in a log are one of two things. A hole stays: it is what lies before the next write
// of a program that kept its offset while the file was truncated. Other zeros are data that
// has yet to arrive, as on NFS. Only waiting tells them apart.

const (
	// shortestHole is more zeros than any text encoding puts in a row.
	shortestHole = "\x00\x00\x00\x00"
	// blockBytes of zeros end a line. Fewer are part of it.
	blockBytes = 4096
	// searchedTail is how much of a file's end is searched for zeros byte by byte.
	searchedTail = 128 << 10
)

// zeroWait is a file's wait for zeros to become data. One wait covers all that
// the file held when it began, so that many holes delay it no more than one.
type zeroWait struct {
	upTo  int64
	until time.Time
	// blocked says that the last turn stopped at such zeros.
	blocked bool
	// trailing says that the file ends in zeros, which are room for its writer and cannot be lost.
	trailing bool
	// truncated says that the content began with a truncation, which explains zeros at its start.
	truncated bool
}

func startsHole(data []byte) bool {
	return len(data) >= len(shortestHole) && string(data[:len(shortestHole)]) == shortestHole
}

// awaitZeros reports whether the zeros at offset, which data follows, may still be filled.
func (t *tailer) awaitZeros(f *file, offset int64) bool {
	atRest := f.gzip != nil || time.Since(time.Unix(0, f.modified)) >= t.HoleTimeout
	if atRest || offset == 0 && f.zeros.truncated {
		return false
	}
	if offset >= f.zeros.upTo {
		f.zeros.upTo, f.zeros.until = f.size, time.Now().Add(t.HoleTimeout)
	}
	f.zeros.blocked = time.Now().Before(f.zeros.until)
	return f.zeros.blocked
}

// mayHaveZeros saves searching all of a backlog. Data goes missing a block at a time, so there the blocks' last bytes tell.
func (f *file) mayHaveZeros(data []byte) bool {
	if f.length()-f.read.Offset-int64(len(data)) < searchedTail {
		return true
	}
	for i := blockBytes - 1 - int(f.read.Offset%blockBytes); i < len(data); i += blockBytes {
		if data[i] == 0 {
			return true
		}
	}
	return false
}

// upToZeros ends data, which was read at f's read mark, at the first zeros that are not part of a line.
func (t *tailer) upToZeros(f *file, data []byte, end ending) (_ []byte, _ ending, found bool, err error) {
	if !f.mayHaveZeros(data) {
		return data, end, false, nil
	}
	for i := 0; ; {
		n := bytes.Index(data[i:], []byte(shortestHole))
		if n < 0 {
			return data, end, false, nil
		}
		i += n
		if f.encoding.isUTF16() {
			i += int(f.read.Offset+int64(i)) % 2
		}
		start, rest := f.read.Offset+int64(i), bytes.TrimLeft(data[i:], "\x00")
		after := f.read.Offset + int64(len(data)-len(rest))
		if len(rest) == 0 {
			after, err = f.content.skipHole(start)
		}
		switch {
		case after == start:
			if f.gzip == nil {
				f.end, f.zeros.trailing = mark{Offset: start}, true
			}
			return data[:i], f.ending, true, err
		case t.awaitZeros(f, start):
			return data[:i], growing, true, nil
		case after-start >= blockBytes:
			return data[:i], finished, true, nil
		}
		i = len(data) - len(rest)
	}
}

// skipHole moves f past the zeros at its read mark, if they will stay and anything follows them.
func (t *tailer) skipHole(f *file) (bool, error) {
	offset, err := f.content.skipHole(f.read.Offset)
	if f.encoding.isUTF16() {
		offset -= offset % 2
	}
	if offset <= f.read.Offset {
		return false, err
	}
	if t.awaitZeros(f, f.read.Offset) {
		return false, nil
	}
	after, err := f.content.markAt(offset)
	if err != nil {
		return false, err
	}
	t.log.Info("skipped a hole", zap.String("file", f.path), zap.Int64("from", f.read.Offset), zap.Int64("to", offset))
	t.record(f, nil, f.read.movedTo(after))
	return true, nil
}

// skipHole returns the end of the zeros at offset. If nothing follows them it
// returns offset, since they may be room that a writer has yet to fill.
func (c content) skipHole(offset int64) (int64, error) {
	buffer := make([]byte, 16*blockBytes)
	for at, more := c.nextData(offset); more; at, more = c.nextData(at + int64(len(buffer))) {
		data, err := c.readAt(buffer, at)
		if rest := bytes.TrimLeft(data, "\x00"); err == nil && len(rest) > 0 {
			return at + int64(len(data)-len(rest)), nil
		}
		if err != nil || len(data) < len(buffer) {
			return offset, err
		}
	}
	return offset, nil
}

// nextData saves reading the holes that the file system knows of.
func (c content) nextData(offset int64) (_ int64, more bool) {
	if c.gzip != nil {
		return offset, true
	}
	next, err := c.Seek(offset, unix.SEEK_DATA)
	if err != nil {
		return offset, !errors.Is(err, unix.ENXIO)
	}
	return next, true
}
