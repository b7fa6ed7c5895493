package flumelog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"flume-agent/flume"
)

// A record is an operation byte, a 4-byte length, and three delimited messages: header, content and footer.
const (
	opRecord = 0x7f
	// opErased marks a record that Flume's integrity tool took out.
	opErased = 0x00
	// opFill is what Flume extends a log with, ahead of its writes.
	opFill     = 0x80
	prefixSize = 5
	// headerStart is how every header begins: its length, and the tag of its first field.
	headerStart = "\x17\x0d"
	readSize    = 64 << 10
)

type recordKind uint64

const (
	erased recordKind = iota
	put
	take
	rollback
	commit
)

// pointer is a record's place: the number of its log, then its offset.
type pointer uint64

func newPointer(log uint32, offset int64) pointer { return pointer(log)<<32 | pointer(uint32(offset)) }

func (p pointer) log() uint32   { return uint32(p >> 32) }
func (p pointer) offset() int64 { return int64(uint32(p)) }

type record struct {
	kind               recordKind
	transaction, order uint64
	offset, end        int64
	// content is valid until the next read.
	content message
}

func parseRecord(data []byte) (r record, ok bool) {
	header, rest := delimited(data)
	content, footer := delimited(rest)
	r = record{kind: recordKind(header.get(1).integer), transaction: header.get(2).integer, order: header.get(3).integer, content: content}
	if r.kind < put || r.kind > commit || r.order == 0 || string(footer) != "\x00" {
		return r, false
	}
	if r.kind != put {
		return r, true
	}
	body, sum := r.event().get(2), content.get(2)
	return r, body.number != 0 && (sum.number == 0 || sum.integer == uint64(crc32.ChecksumIEEE(body.bytes)))
}

func (r record) event() message { return r.content.get(1).bytes }

// taken returns the put that a take removes.
func (r record) taken() pointer {
	return newPointer(uint32(r.content.get(1).integer), int64(r.content.get(2).integer))
}

// addTo adds a copy of a put's event to batch.
func (r record) addTo(batch *flume.Batch) {
	const headerField = 1
	e, count := r.event(), 0
	for f := range e.fields {
		if f.number == headerField {
			count++
		}
	}
	headers := batch.NewHeaders(count)
	for f := range e.fields {
		if f.number == headerField {
			headers = append(headers, flume.Header{Key: batch.Text(f.bytes.get(1).bytes), Value: batch.Text(f.bytes.get(2).bytes)})
		}
	}
	batch.Add(headers, batch.Copy(e.get(2).bytes))
}

// reader reads the records of one log.
type reader struct {
	file         *os.File
	size, offset int64
	buffer       []byte
	bufferStart  int64
}

func openReader(path string) (*reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &reader{file: f, size: size}, nil
}

// next returns the next intact record, or io.EOF, and the number of damaged bytes from where it started.
func (r *reader) next() (rec record, damaged int64, err error) {
	start := r.offset
	for ; r.offset < r.size; r.offset++ {
		rec, ok, err := r.recordAt(r.offset)
		if err != nil {
			return rec, 0, err
		}
		if ok {
			r.offset = rec.end
			return rec, rec.offset - start, nil
		}
		if p, err := r.peek(r.offset, 1); err != nil {
			return rec, 0, err
		} else if p[0] != opFill {
			damaged = r.offset + 1 - start
		}
	}
	return rec, damaged, io.EOF
}

func (r *reader) recordAt(offset int64) (rec record, ok bool, err error) {
	p, err := r.peek(offset, int64(prefixSize+len(headerStart)))
	if p == nil || p[0] != opRecord && p[0] != opErased || !bytes.HasSuffix(p, []byte(headerStart)) {
		return rec, false, err
	}
	op, length := p[0], int64(binary.BigEndian.Uint32(p[1:]))
	data, err := r.peek(offset+prefixSize, length)
	rec, ok = parseRecord(data)
	if op == opErased {
		// What was erased is broken, but its length leads to the next record.
		rec.kind, ok = erased, rec.order != 0
	}
	rec.offset, rec.end = offset, offset+prefixSize+length
	return rec, ok, err
}

// peek returns n bytes from offset, or nil if the log is shorter.
func (r *reader) peek(offset, n int64) ([]byte, error) {
	if offset+n > r.size {
		return nil, nil
	}
	if offset < r.bufferStart || offset+n > r.bufferStart+int64(len(r.buffer)) {
		length := int(min(max(n, readSize), r.size-offset))
		r.buffer, r.bufferStart = slices.Grow(r.buffer[:0], length)[:length], offset
		if _, err := r.file.ReadAt(r.buffer, offset); err != nil {
			r.buffer = r.buffer[:0]
			return nil, &os.PathError{Op: "read", Path: r.file.Name(), Err: err}
		}
	}
	return r.buffer[offset-r.bufferStart:][:n], nil
}
