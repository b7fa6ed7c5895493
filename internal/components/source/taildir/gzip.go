package taildir

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.uber.org/zap"

	"flume-agent/flume"
)

// gzipInfo is the size and time at which a gzip file was last unpacked to its end, and how that went.
type gzipInfo struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	CutShort bool  `json:"cutShort,omitempty"`
}

func (g *gzipInfo) describes(s status) bool {
	return g != nil && g.Size == s.size && g.Modified == s.modified
}

// gzipText reads a gzip file's text at any offset. It keeps the bytes from a mark's
// length before the last read, and starts over to go further back.
type gzipText struct {
	file    *os.File
	decoder *gzip.Reader
	window  []byte
	start   int64 // of the window
	// stop is what ended the text: io.EOF if it is whole.
	stop error
}

const gzipChunk = 32 << 10

// ReadAt takes damage for the end of the text, and fails only if the file cannot be read.
func (g *gzipText) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset < g.start {
		g.release()
	}
	for g.stop == nil && g.end()-offset < int64(len(buffer)) {
		g.decodeMore(offset)
	}
	if failure, ok := errors.AsType[*fs.PathError](g.stop); ok {
		g.release()
		return 0, failure
	}
	n := copy(buffer, g.window[min(offset, g.end())-g.start:])
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

func (g *gzipText) end() int64 { return g.start + int64(len(g.window)) }

// decodeMore extends the window, and drops what a read at offset does not need.
func (g *gzipText) decodeMore(offset int64) {
	if g.decoder == nil {
		g.decoder, g.stop = gzip.NewReader(io.NewSectionReader(g.file, 0, math.MaxInt64))
		if g.stop != nil {
			return
		}
	}
	if drop := min(offset, g.end()) - markBytes - g.start; drop > 0 {
		g.window, g.start = slices.Delete(g.window, 0, int(drop)), g.start+drop
	}
	g.window = slices.Grow(g.window, gzipChunk)
	n, err := g.decoder.Read(g.window[len(g.window):cap(g.window)])
	g.window, g.stop = g.window[:len(g.window)+n], err
}

// release frees the decoder until the next read.
func (g *gzipText) release() {
	if g != nil {
		*g = gzipText{file: g.file}
	}
}

// unpack goes through the whole of the gzip file f, since nothing else tells its length or that it is complete.
func (t *tailer) unpack(f *file, now status) error {
	text, began := f.content.gzip, time.Now()
	text.release()
	defer text.release()
	if err := t.verify(f); err != nil {
		return err
	}
	if _, err := f.content.readAt(t.scratch[:1], math.MaxInt64-1); err != nil {
		return err
	}
	f.end = markAfter(text.window, text.end())
	f.gzip = &gzipInfo{now.size, now.modified, errors.Is(text.stop, io.ErrUnexpectedEOF)}
	const leastGap, restPerWork = time.Second, 10
	f.unpackAfter = time.Now().Add(max(leastGap, restPerWork*time.Since(began)))
	if !f.gzip.CutShort && !errors.Is(text.stop, io.EOF) {
		t.env.Lose(flume.Loss{Reason: flume.Damaged}, "a gzip file is damaged; reading what comes before the damage",
			zap.String("file", f.location), zap.Int64("offset", f.end.Offset), zap.Error(text.stop))
	}
	return nil
}

// postponeUnpacking reports whether it is too soon, or not the time, for the gzip file f, and arranges its next turn if so.
func (t *tailer) postponeUnpacking(f *file) bool {
	if wait := time.Until(f.unpackAfter); f.cutShort() && wait > 0 {
		t.enqueueIn(f, wait)
		return true
	}
	// One at a time, since each holds a decoder, and must start over if it loses its descriptor.
	if other := t.unpacking; other != nil && other != f && other.queued && other.predecessor == nil && !other.forgotten {
		t.enqueue(f)
		return true
	}
	return false
}
