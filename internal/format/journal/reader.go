package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const (
	bufferSize = 64 << 10
	// maxValue limits every field but the message.
	maxValue = 4096
)

// ErrFormat says that the input is something else.
var ErrFormat = errors.New("not in the journal's export format")

// Reader reads entries, each a run of fields that ends with an empty line. A field is the line NAME=VALUE, or
// else a line with the name, a 64-bit little-endian length, that many bytes and a newline.
//
// Several messages in one entry are joined with newlines. Of any other field the first value counts.
type Reader struct {
	in         *bufio.Reader
	maxMessage int
	entry      Entry
	// next is the cursor that showed the last entry to be torn, and that begins the next.
	next []byte
}

// NewReader returns a reader that cuts a message at maxMessage bytes.
func NewReader(in io.Reader, maxMessage int) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, bufferSize), maxMessage: maxMessage}
}

// Ready reports whether more input has been read already.
func (r *Reader) Ready() bool { return r.in.Buffered() > 0 }

// Next returns an entry that is valid until the next call. At the end of the
// input it returns io.EOF, or io.ErrUnexpectedEOF if that is within an entry.
func (r *Reader) Next() (*Entry, error) {
	begun := r.reset()
	for {
		line, err := r.in.ReadSlice('\n')
		switch {
		case len(line) == 0 && !begun:
			return nil, err
		case string(line) == "\n" && begun:
			return &r.entry, nil
		case string(line) == "\n":
			continue
		case err == nil && r.entry.present[cursor] && bytes.HasPrefix(line, []byte("__CURSOR=")):
			// On damage in a file, journalctl goes on to the next entry without ending this one.
			r.next, r.entry.Torn = append(r.next, line[len("__CURSOR="):len(line)-1]...), true
			return &r.entry, nil
		}
		begun = true
		if name, text, ok := bytes.Cut(line, []byte("=")); ok {
			err = r.readText(name, text, err)
		} else if err == nil {
			err = r.readBinary(line[:len(line)-1])
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case errors.Is(err, bufio.ErrBufferFull):
			return nil, ErrFormat
		case err != nil:
			return nil, err
		}
	}
}

// reset empties the entry, and reports whether its first field has been read already.
func (r *Reader) reset() (begun bool) {
	values := r.entry.values
	for f, value := range values {
		if values[f] = value[:0]; cap(value) > bufferSize {
			values[f] = nil
		}
	}
	r.entry = Entry{values: values}
	if begun = len(r.next) > 0; begun {
		r.keep(r.begin(cursor), r.next)
		r.next = nil
	}
	return begun
}

// ignored stands for a field that is read and not kept.
const ignored = fieldCount

// field returns where the value of that name goes.
func (r *Reader) field(name []byte) (Field, error) {
	for f, known := range &names {
		if string(name) == known {
			return r.begin(Field(f)), nil
		}
	}
	isOdd := func(c rune) bool { return c != '_' && (c < 'A' || c > 'Z') && (c < '0' || c > '9') }
	if len(name) == 0 || bytes.ContainsFunc(name, isOdd) {
		return ignored, ErrFormat
	}
	return ignored, nil
}

func (r *Reader) begin(f Field) Field {
	switch {
	case !r.entry.present[f]:
		r.entry.present[f] = true
	case f == Message:
		r.keep(f, []byte("\n"))
	default:
		return ignored
	}
	return f
}

// keep adds a piece of a value, up to the field's limit.
func (r *Reader) keep(f Field, piece []byte) {
	if f == ignored {
		return
	}
	value, limit := &r.entry.values[f], maxValue
	if f == Message {
		limit = r.maxMessage
		r.entry.Excess += int64(max(len(piece)-(limit-len(*value)), 0))
	}
	*value = append(*value, piece[:min(len(piece), limit-len(*value))]...)
}

// readText reads the rest of a line whose first piece came with readErr.
func (r *Reader) readText(name, piece []byte, readErr error) error {
	f, err := r.field(name)
	if err != nil {
		return err
	}
	for errors.Is(readErr, bufio.ErrBufferFull) {
		r.keep(f, piece)
		piece, readErr = r.in.ReadSlice('\n')
	}
	r.keep(f, bytes.TrimSuffix(piece, []byte("\n")))
	return readErr
}

func (r *Reader) readBinary(name []byte) error {
	f, err := r.field(name)
	if err != nil {
		return err
	}
	length, err := r.take(8)
	if err != nil {
		return err
	}
	left := binary.LittleEndian.Uint64(length)
	if left > math.MaxUint32 { // No journal file is that large.
		return ErrFormat
	}
	for left > 0 {
		piece, err := r.take(int(min(left, bufferSize)))
		if err != nil {
			return err
		}
		r.keep(f, piece)
		left -= uint64(len(piece))
	}
	end, err := r.in.ReadByte()
	if err == nil && end != '\n' {
		return ErrFormat
	}
	return err
}

// take returns the next n bytes, which are valid until the next read.
func (r *Reader) take(n int) ([]byte, error) {
	data, err := r.in.Peek(n)
	_, _ = r.in.Discard(len(data)) // They are in the buffer.
	return data, err
}
