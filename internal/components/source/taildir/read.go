package taildir

import (
	"bytes"
	"errors"
	"strconv"

	"go.uber.org/zap"

	"flume-agent/internal/event"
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
	batch  *event.Batch
	after  mark
	splits int
}

// readBatch returns the events after f's read mark. The batch is nil if there are none.
func (t *tailer) readBatch(f *file) (delivery, error) {
	// A little more than a batch: the surplus is read again, which costs less than copying it over.
	want := min(int64(t.cutter.maxEvents)*int64(f.eventBytes+f.eventBytes/32+1), turnBytes)
	for f.read.Offset < f.size {
		rest := f.size - f.read.Offset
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
	batch := event.NewBatch(min(t.cutter.maxEvents, int(n)/f.eventBytes+1))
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
	data, end := buffer[from.Length:], growing
	if from.Offset+int64(len(data)) == f.size {
		end = f.ending
	}
	if f.sparse {
		if data, end, hole, err = upToHole(f, data, end); err != nil {
			return d, false, err
		}
	}
	used, splits := t.cutter.cut(batch, f.headers, data, end)
	if used == 0 {
		return d, hole || startsHole(data), nil
	}
	f.eventBytes = used / len(batch.Events)
	t.finish(batch, from.Offset)
	return delivery{f, batch, markAfter(buffer[:from.Length+used], from.Offset+int64(used)), splits}, false, nil
}

// upToHole ends data at a hole, which may have cut a line short.
func upToHole(f *file, data []byte, end ending) (_ []byte, _ ending, found bool, err error) {
	i := bytes.Index(data, emptyBlock[:])
	if i < 0 {
		return data, end, false, nil
	}
	start := f.read.Offset + int64(i)
	after, err := f.content.skipHole(start)
	if after == start {
		return data[:i], f.ending, true, err
	}
	return data[:i], finished, true, err
}

// skipHole moves f past the zeros at its read mark, if anything follows them.
func (t *tailer) skipHole(f *file) (bool, error) {
	offset, err := f.content.skipHole(f.read.Offset)
	if offset == f.read.Offset {
		return false, err
	}
	after, err := f.content.markAt(offset)
	if err != nil {
		return false, err
	}
	t.log.Info("skipped a hole", zap.String("file", f.path), zap.Int64("from", f.read.Offset), zap.Int64("to", offset))
	t.record(f, nil, after)
	return true, nil
}

// finish gives the events that were cut at offset their final bodies and headers.
func (t *tailer) finish(batch *event.Batch, offset int64) {
	if t.OffsetHeader {
		var digits [20]byte
		at := offset
		for i := range batch.Events {
			e := &batch.Events[i]
			batch.SetHeader(e, offsetHeader, batch.Text(strconv.AppendInt(digits[:0], at, 10)))
			at += int64(len(e.Body))
		}
	}
	if offset == 0 {
		batch.Events[0].Body = bytes.TrimPrefix(batch.Events[0].Body, []byte(byteOrderMark))
	}
	t.cutter.trim(batch.Events)
}
