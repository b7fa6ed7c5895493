package httpserver

import (
	"context"
	"errors"
	"math/bits"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
)

const (
	// heapFactor is what a byte costs in real memory, since the heap doubles between collections.
	heapFactor = 2
	// chargeStep is how much a protocol may allocate between two visits to the budget.
	chargeStep = 16 << 10
)

var errBusy = errors.New("the requests in progress hold all of requestBudget")

// Meter charges the memory of one request to the budget. One request at a time may overdraw
// the budget, so a protocol must also bound what a body of maxRequestSize can become.
type Meter struct {
	ctx   context.Context
	claim *tcpserver.Claim
	owed  int
}

// NewMeter returns a meter that waits for its claim to grow until ctx ends.
func NewMeter(ctx context.Context, claim *tcpserver.Claim) *Meter {
	return &Meter{ctx: ctx, claim: claim}
}

// Context ends when the request's time is up.
func (m *Meter) Context() context.Context { return m.ctx }

// Reserve comes before an allocation of n bytes.
func (m *Meter) Reserve(n int) error {
	err := m.claim.Grow(m.ctx, heapFactor*n)
	if err != nil && m.ctx.Err() != nil {
		return errBusy
	}
	return err
}

// Charge is Reserve for many small allocations.
func (m *Meter) Charge(n int) error {
	m.owed += n
	if m.owed < chargeStep {
		return nil
	}
	n, m.owed = m.owed, 0
	return m.Reserve(n)
}

// Alloc reserves n bytes of batch, as its pools round them.
func (m *Meter) Alloc(batch *flume.Batch, n int) ([]byte, error) {
	if err := m.Reserve(1 << bits.Len(uint(max(n, 1)-1))); err != nil {
		return nil, err
	}
	return batch.Alloc(n), nil
}
