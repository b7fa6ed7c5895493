package taildir

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"

	"flume-agent/flume"
)

// errRewritten says that a file no longer has the content that its marks were taken from.
var errRewritten = errors.New("the file was truncated or rewritten")

const (
	byteOrderMark = "\xef\xbb\xbf"
	offsetHeader  = "byteoffset"
	// usualEventBytes sizes a file's first read.
	usualEventBytes = 128
)

// delivery is a batch on its way to the channels, and the mark that follows it.
type delivery struct {
	file  *file
	batch *flume.Batch
	after point
	// splits counts the events that were too long, and foreign the lines in no container format.
	splits, foreign int
}

// readBatch returns the events after f's read mark. The batch is nil if there are none.
func (t *tailer) readBatch(f *file) (delivery, error) {
	readSpan := t.readLines
	if t.isContainer(f) {
		readSpan = t.readStreams
	}
	// A little more than a batch: the surplus is read again, which costs less than copying it over.
	want := min(int64(t.cutter.maxEvents)*int64(f.eventBytes+f.eventBytes/32+1), turnBytes)
	for f.read.Offset < f.length() || f.read.hasWaiting() {
		rest := max(0, f.length()-f.read.Offset)
		d, hole, err := readSpan(f, min(want, rest))
		switch {
		case err != nil || d.batch != nil:
			return d, err
		case hole:
			if skipped, err := t.skipHole(f); !skipped {
				return delivery{}, err
			}
		case want >= rest:
			return delivery{}, nil
		default:
			want *= 2
		}
	}
	return delivery{}, nil
}

// span is bytes after a file's read mark.
type span struct {
	// buffer is the bytes that the mark covers, and then data.
	buffer, data []byte
	from         mark
	end          ending
	// hole says that data ends at zeros.
	hole bool
}

// readSpan reads the next n bytes into a batch's memory.
// Its one read starts before the mark, and so proves that the bytes continue what was read.
func (t *tailer) readSpan(f *file, n int64, memory *flume.Batch) (s span, err error) {
	s.from = f.read.mark
	s.buffer, err = f.content.readAt(memory.Alloc(s.from.Length+int(n)), s.from.start())
	if err != nil {
		return s, err
	}
	if !s.from.leads(s.buffer) {
		return s, errRewritten
	}
	// At the start there is no mark to continue, and the file may have been truncated and written again since its turn began.
	if s.from.Offset == 0 {
		if same, err := f.content.has(f.head, &t.scratch); !same {
			return s, cmp.Or(err, errRewritten)
		}
	}
	s.data = s.buffer[s.from.Length:]
	// The last line of a gzip file that was cut short is not whole.
	if s.from.Offset+int64(len(s.data)) == f.length() && !f.cutShort() {
		s.end = f.ending
	}
	s.data, s.end, s.hole, err = t.upToZeros(f, s.data, s.end)
	return s, err
}

// markAfter marks the end of the first n bytes of data.
func (s *span) markAfter(n int) mark {
	return markAfter(s.buffer[:s.from.Length+n], s.from.Offset+int64(n))
}

// readLines cuts events from the next n bytes, or reports that a hole is in the way.
func (t *tailer) readLines(f *file, n int64) (d delivery, hole bool, err error) {
	batch := flume.NewBatch(min(t.cutter.maxEvents, int(n)/f.eventBytes+1))
	defer func() {
		if d.batch == nil {
			batch.Release()
		}
	}()
	s, err := t.readSpan(f, n, batch)
	if err != nil {
		return d, false, err
	}
	var used, splits int
	var sizes []int
	if f.encoding.isUTF16() {
		used, splits, sizes = t.cutUTF16(batch, f, s.data, s.end)
	} else {
		used, splits = t.cutter.cut(batch, f.headers, s.data, s.end)
	}
	if used == 0 {
		return d, s.hole || startsHole(s.data), nil
	}
	f.eventBytes = used / len(batch.Events)
	t.finish(batch, s.from.Offset, sizes)
	d = delivery{file: f, batch: batch, after: point{mark: s.markAfter(used)}, splits: splits}
	if t.Format == containerFormat {
		d.foreign = len(batch.Events)
	}
	return d, false, nil
}

// finish gives the events that were cut at offset their final bodies and headers.
// Sizes is the bytes that each has in the file, or nil if its body is those bytes.
func (t *tailer) finish(batch *flume.Batch, offset int64, sizes []int) {
	if t.OffsetHeader {
		var digits [20]byte
		at := offset
		for i := range batch.Events {
			e := &batch.Events[i]
			batch.SetHeader(e, offsetHeader, batch.Text(strconv.AppendInt(digits[:0], at, 10)))
			if sizes != nil {
				at += int64(sizes[i])
			} else {
				at += int64(len(e.Body))
			}
		}
	}
	if offset == 0 {
		batch.Events[0].Body = bytes.TrimPrefix(batch.Events[0].Body, []byte(byteOrderMark))
	}
	t.cutter.trim(batch.Events)
}
