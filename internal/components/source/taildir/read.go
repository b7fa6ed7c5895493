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
	file   *file
	batch  *flume.Batch
	after  mark
	splits int
}

// readBatch returns the events after f's read mark. The batch is nil if there are none.
func (t *tailer) readBatch(f *file) (delivery, error) {
	// A little more than a batch: the surplus is read again, which costs less than copying it over.
	want := min(int64(t.cutter.maxEvents)*int64(f.eventBytes+f.eventBytes/32+1), turnBytes)
	for f.read.Offset < f.length() {
		rest := f.length() - f.read.Offset
		d, hole, err := t.readSpan(f, min(want, rest))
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

// readSpan cuts events from the next n bytes, or reports that a hole is in the way.
// Its one read starts before the mark, and so proves that the bytes continue what was read.
func (t *tailer) readSpan(f *file, n int64) (d delivery, hole bool, err error) {
	from := f.read
	batch := flume.NewBatch(min(t.cutter.maxEvents, int(n)/f.eventBytes+1))
	defer func() {
		if d.batch == nil {
			batch.Release()
		}
	}()
	buffer, err := f.content.readAt(batch.Alloc(from.Length+int(n)), from.start())
	if err != nil {
		return d, false, err
	}
	if !from.leads(buffer) {
		return d, false, errRewritten
	}
	// At the start there is no mark to continue, and the file may have been truncated and written again since its turn began.
	if from.Offset == 0 {
		if same, err := f.content.has(f.head, &t.scratch); !same {
			return d, false, cmp.Or(err, errRewritten)
		}
	}
	data, end := buffer[from.Length:], growing
	// The last line of a gzip file that was cut short is not whole.
	if from.Offset+int64(len(data)) == f.length() && !f.cutShort() {
		end = f.ending
	}
	data, end, hole, err = t.upToZeros(f, data, end)
	if err != nil {
		return d, false, err
	}
	var used, splits int
	var sizes []int
	if f.encoding.isUTF16() {
		used, splits, sizes = t.cutUTF16(batch, f, data, end)
	} else {
		used, splits = t.cutter.cut(batch, f.headers, data, end)
	}
	if used == 0 {
		return d, hole || startsHole(data), nil
	}
	f.eventBytes = used / len(batch.Events)
	t.finish(batch, from.Offset, sizes)
	return delivery{f, batch, markAfter(buffer[:from.Length+used], from.Offset+int64(used)), splits}, false, nil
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
