package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
)

const (
	// A body is read in pieces that double in size, so that a stalled peer holds little more than it has sent.
	firstPiece, largestPiece = 16 << 10, 256 << 10
	// A declared length is allocated when it is at most trustFactor times what has come.
	trustFactor = 8
	// heapFactor is what a byte costs in real memory, since the heap doubles between collections.
	heapFactor = 2
	// chargeStep is how much a handler may allocate between two visits to the budget.
	chargeStep = 16 << 10
)

var (
	errBusy     = errors.New("the requests in progress hold all of requestBudget")
	errEncoding = errors.New("the Content-Encoding is not gzip")
)

// meter charges the memory of one request to the budget, and waits for it until ctx ends.
type meter struct {
	ctx   context.Context
	claim *tcpserver.Claim
	owed  int
}

// reserve comes before an allocation of n bytes.
func (m *meter) reserve(n int) error {
	err := m.claim.Grow(m.ctx, heapFactor*n)
	if err != nil && m.ctx.Err() != nil {
		return errBusy
	}
	return err
}

// charge is reserve for many small allocations.
func (m *meter) charge(n int) error {
	m.owed += n
	if m.owed < chargeStep {
		return nil
	}
	n, m.owed = m.owed, 0
	return m.reserve(n)
}

// alloc reserves n bytes of batch, as its pools round them.
func (m *meter) alloc(batch *flume.Batch, n int) ([]byte, error) {
	if err := m.reserve(1 << bits.Len(uint(max(n, 1)-1))); err != nil {
		return nil, err
	}
	return batch.Alloc(n), nil
}

// readBody returns a request's body in the memory of batch.
func (m *meter) readBody(batch *flume.Batch, r *http.Request, rules bodyRules) (body []byte, err error) {
	most, encoding := rules.limit, strings.ToLower(r.Header.Get("Content-Encoding"))
	if rules.raw {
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
	case r.ContentLength > int64(most.bytes):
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
func (m *meter) readDeclared(batch *flume.Batch, from io.Reader, length int) ([]byte, error) {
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

func (m *meter) readToEnd(batch *flume.Batch, from io.Reader, most limit) ([]byte, error) {
	var all pieces
	defer all.release()
	for {
		switch err := all.readNext(m, from); {
		case all.size > most.bytes:
			return nil, most
		case errors.Is(err, io.EOF):
			m.claim.Expect(heapFactor * all.size)
			return all.join(m, batch, all.size)
		case err != nil:
			return nil, err
		}
		m.claim.Expect(heapFactor * most.bytes)
	}
}

// pieces is bytes in recycled buffers. Unlike one buffer that grows, it leaves no garbage.
type pieces struct {
	memory *flume.Batch
	filled [][]byte
	size   int
}

func (p *pieces) readNext(m *meter, from io.Reader) error {
	if p.memory == nil {
		p.memory = flume.NewBatch(0)
	}
	piece, err := m.alloc(p.memory, min(max(p.size, firstPiece), largestPiece))
	if err != nil {
		return err
	}
	n, err := m.fill(piece, from)
	p.filled, p.size = append(p.filled, piece[:n]), p.size+n
	return err
}

// join returns length bytes of batch that start with the pieces.
func (p *pieces) join(m *meter, batch *flume.Batch, length int) ([]byte, error) {
	body, err := m.alloc(batch, length)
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
func (m *meter) fill(piece []byte, from io.Reader) (filled int, err error) {
	for filled < len(piece) && err == nil {
		var n int
		n, err = from.Read(piece[filled:])
		filled += n
		m.claim.Received(heapFactor * n)
	}
	return filled, err
}
