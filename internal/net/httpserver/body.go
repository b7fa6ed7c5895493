package httpserver

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"flume-agent/flume"
)

const (
	// A body is read in pieces that double in size, so that a stalled peer holds little more than it has sent.
	firstPiece, largestPiece = 16 << 10, 256 << 10
	// A declared length is allocated when it is at most trustFactor times what has come.
	trustFactor = 8
)

var errEncoding = errors.New("the Content-Encoding is not gzip")

// BodyRules is how a protocol wants a request's body.
type BodyRules struct {
	Limit Limit
	// Raw says that it is not decompressed.
	Raw bool
}

// readBody returns a request's body in the memory of batch.
func (m *Meter) readBody(batch *flume.Batch, r *http.Request, rules BodyRules) (body []byte, err error) {
	most, encoding := rules.Limit, strings.ToLower(r.Header.Get("Content-Encoding"))
	if rules.Raw {
		encoding = ""
	}
	switch {
	case encoding == "gzip" || encoding == "x-gzip":
		var plain io.Reader
		plain, err = gzip.NewReader(r.Body)
		if err == nil {
			body, err = m.readToEnd(batch, plain, most)
		}
	case encoding != "" && encoding != "identity":
		return nil, errEncoding
	case r.ContentLength > int64(most.Bytes):
		return nil, most
	case r.ContentLength < 0:
		body, err = m.readToEnd(batch, r.Body, most)
	default:
		body, err = m.readDeclared(batch, r.Body, int(r.ContentLength))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	return body, m.claim.Complete()
}

// readDeclared believes a declared length once a share of it has come.
func (m *Meter) readDeclared(batch *flume.Batch, from io.Reader, length int) ([]byte, error) {
	m.claim.Expect(heapFactor * length)
	var start pieces
	defer start.release()
	for length > max(firstPiece, trustFactor*start.size) {
		if err := start.readNext(m, from); err != nil && start.size < length {
			return nil, err
		}
	}
	body, err := start.join(m, batch, length)
	if err != nil {
		return nil, err
	}
	if n, err := m.fill(body[start.size:], from); start.size+n < length {
		return nil, err
	}
	return body, nil
}

func (m *Meter) readToEnd(batch *flume.Batch, from io.Reader, most Limit) ([]byte, error) {
	var all pieces
	defer all.release()
	for {
		switch err := all.readNext(m, from); {
		case all.size > most.Bytes:
			return nil, most
		case errors.Is(err, io.EOF):
			m.claim.Expect(heapFactor * all.size)
			return all.join(m, batch, all.size)
		case err != nil:
			return nil, err
		}
		m.claim.Expect(heapFactor * most.Bytes)
	}
}

// pieces is bytes in recycled buffers. Unlike one buffer that grows, it leaves no garbage.
type pieces struct {
	memory *flume.Batch
	filled [][]byte
	size   int
}

func (p *pieces) readNext(m *Meter, from io.Reader) error {
	if p.memory == nil {
		p.memory = flume.NewBatch(0)
	}
	piece, err := m.Alloc(p.memory, min(max(p.size, firstPiece), largestPiece))
	if err != nil {
		return err
	}
	n, err := m.fill(piece, from)
	p.filled, p.size = append(p.filled, piece[:n]), p.size+n
	return err
}

// join returns length bytes of batch that start with the pieces.
func (p *pieces) join(m *Meter, batch *flume.Batch, length int) ([]byte, error) {
	body, err := m.Alloc(batch, length)
	if err != nil {
		return nil, err
	}
	rest := body
	for _, piece := range p.filled {
		rest = rest[copy(rest, piece):]
	}
	return body, nil
}

func (p *pieces) release() {
	if p.memory != nil {
		p.memory.Release()
	}
}

// fill is like io.ReadFull, but tells a body that has ended from one that was cut short.
func (m *Meter) fill(piece []byte, from io.Reader) (filled int, err error) {
	for filled < len(piece) && err == nil {
		var n int
		n, err = from.Read(piece[filled:])
		filled += n
		m.claim.Received(heapFactor * n)
	}
	return filled, err
}
