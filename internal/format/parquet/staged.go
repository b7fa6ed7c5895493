package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
)

// ErrDamaged says that the preamble of staged rows cannot be read, so that no later try will convert them.
var ErrDamaged = errors.New("the staged Parquet rows cannot be read")

const (
	magic   = "FAPR"
	version = 1

	markerSize = 8
	// A block's header is the marker, the payload's length, its checksum, and a checksum of those three.
	headerSize = markerSize + 12
	// blockTarget is the size at which a block is closed, and so about what one damaged byte costs.
	blockTarget = 64 << 10
	maxRow      = 256 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// marker starts each block of one file. It is random, so that no event's content passes for a block.
type marker [markerSize]byte

// open appends a block's header, which seal completes once the payload follows it.
func (m *marker) open(dst []byte) []byte {
	return append(append(dst, m[:]...), make([]byte, headerSize-markerSize)...)
}

func seal(block []byte) {
	binary.LittleEndian.PutUint32(block[markerSize:], uint32(len(block)-headerSize))
	binary.LittleEndian.PutUint32(block[markerSize+4:], checksum(block[headerSize:]))
	binary.LittleEndian.PutUint32(block[markerSize+8:], checksum(block[:markerSize+8]))
}

// layout is all that a conversion must know beside the rows.
type layout struct {
	codec   string
	columns []column
}

// preamble is the magic, the version, and a block with the codec and the columns as words.
func (l layout) preamble(m *marker) []byte {
	data := append(m.open(append([]byte(magic), version)), l.codec...)
	for _, c := range l.columns {
		data = fmt.Appendf(data, " %s:%s", c.name, c.kind)
	}
	seal(data[len(magic)+1:])
	return data
}

func parseLayout(text string) (layout, bool) {
	words := strings.Split(text, " ")
	l := layout{codec: words[0]}
	names := map[string]bool{}
	for _, word := range words[1:] {
		c, err := parseColumn(word)
		if err != nil && c.kind != kindMap || names[c.name] {
			return l, false
		}
		l.columns, names[c.name] = append(l.columns, c), true
	}
	return l, codecs[l.codec] != nil && len(l.columns) > 0 && len(l.columns) <= maxColumns
}

// blockReader reads the intact blocks of a staged file.
type blockReader struct {
	from   io.Reader
	marker marker
	// unread is the part of buffer that was read from the file and not yet used.
	buffer, unread []byte
	// err is what ended the reading, which may be io.EOF.
	err     error
	skipped int64
}

// failure returns the reader's error, if that was not the end of the file.
func (r *blockReader) failure() error {
	if r.err == io.EOF { //nolint:errorlint // Only the bare error is the end; a wrapped one is a failure.
		return nil
	}
	return r.err
}

// have reads until n bytes are unread, and reports whether there were that many.
func (r *blockReader) have(n int) bool {
	for len(r.unread) < n && r.err == nil {
		if len(r.unread) == cap(r.unread) {
			// The buffer grows with what the file holds, not with what a header claims.
			r.buffer = slices.Grow(r.buffer[:0], max(2*blockTarget, min(n, 2*len(r.unread))))
			r.unread = append(r.buffer, r.unread...)
		}
		var got int
		got, r.err = r.from.Read(r.unread[len(r.unread):cap(r.unread)])
		r.unread = r.unread[:len(r.unread)+got]
	}
	return len(r.unread) >= n
}

func (r *blockReader) readPreamble() (layout, error) {
	const start = len(magic) + 1
	problem := "the preamble is cut short or damaged"
	switch {
	case !r.have(start+markerSize) || !bytes.HasPrefix(r.unread, []byte(magic)):
	case r.unread[start-1] != version:
		problem = fmt.Sprintf("they are of version %d, and this agent reads version %d", r.unread[start-1], version)
	default:
		r.unread = r.unread[start:]
		r.marker = marker(r.unread)
		if l, ok := parseLayout(string(r.take())); ok {
			return l, nil
		}
	}
	if err := r.failure(); err != nil {
		return layout{}, err
	}
	return layout{}, fmt.Errorf("%w: %s", ErrDamaged, problem)
}

// take returns the payload of the block that comes next, or nil if no intact one does.
func (r *blockReader) take() []byte {
	if !r.have(headerSize) || marker(r.unread) != r.marker {
		return nil
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(r.unread[markerSize+4*i:]) }
	if field(2) != checksum(r.unread[:markerSize+8]) || field(0) > blockTarget+maxRow {
		return nil
	}
	end := headerSize + int(field(0))
	if !r.have(end) || field(1) != checksum(r.unread[headerSize:end]) {
		return nil
	}
	payload := r.unread[headerSize:end:end]
	r.unread = r.unread[end:]
	return payload
}

// next returns the payload of the next intact block, which is valid until the next call, or nil at the end.
func (r *blockReader) next() []byte {
	for r.have(1) && r.failure() == nil {
		if payload := r.take(); payload != nil {
			return payload
		}
		// A torn block's length reaches into later blocks, so the search starts inside it.
		n := 1 + bytes.Index(r.unread[1:], r.marker[:])
		if n == 0 {
			n = max(1, len(r.unread)-markerSize+1)
		}
		r.unread = r.unread[n:]
		r.skipped += int64(n)
	}
	return nil
}
