package avroclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flume-agent/flume"
)

// maxLineLength is the largest event that a source takes by default.
const maxLineLength = 16 << 20

type sender struct {
	sink    flume.Sink
	headers flume.Headers
}

func (s sender) sendFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.sendLines(ctx, path, file)
}

// sendLines sends what it has before each read, so that the lines of a slow pipe do not wait for a full batch.
func (s sender) sendLines(ctx context.Context, name string, input io.Reader) error {
	var pending []flume.Event
	var failure error
	accepted := 0
	flush := func() {
		if failure == nil {
			failure = s.sink.Write(ctx, pending)
			if failure == nil {
				accepted += len(pending)
			}
		}
		pending = pending[:0]
	}
	lines := bufio.NewScanner(withoutBOM(bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		flush()
		if failure != nil {
			return 0, failure
		}
		return input.Read(p)
	}), 256<<10)))
	lines.Buffer(nil, maxLineLength+len("\r\n"))
	lines.Split(new(splitter).split)
	for failure == nil && lines.Scan() {
		pending = append(pending, flume.Event{Headers: s.headers, Body: bytes.Clone(lines.Bytes())})
		if len(pending) == s.sink.Batching().Size {
			flush()
		}
	}
	flush()
	if failure == nil {
		failure = lines.Err()
	}
	if errors.Is(failure, bufio.ErrTooLong) {
		failure = fmt.Errorf("the next is longer than %d bytes", maxLineLength)
	}
	if failure != nil {
		return fmt.Errorf("%s: only the first %d lines were accepted: %w", name, accepted, failure)
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// withoutBOM drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// splitter ends a line at LF, CRLF or CR, as Java does.
type splitter struct {
	afterCR bool
	// searched keeps a long line from being searched again with each read.
	searched int
}

func (s *splitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, s.searched)
	if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
		end := from + i
		*s = splitter{afterCR: data[end] == '\r'}
		return end + 1, data[start:end], nil
	}
	if atEOF && len(data) > start {
		*s = splitter{}
		return len(data), data[start:], nil
	}
	s.searched = len(data)
	return 0, nil, nil
}
