package tcpserver

import (
	"context"
	"slices"
	"sync"
)

// Budget bounds the memory of a source's requests in progress. A request claims
// bytes as they arrive, so requests that each hold a part could wait for each
// other for ever; therefore one at a time may overdraw.
type Budget struct {
	mu        sync.Mutex
	free      int
	overdrawn *Claim
	waiters   []*Claim
}

// NewBudget returns a budget of that many bytes.
func NewBudget(bytes int) *Budget { return &Budget{free: bytes} }

// Claim is one connection's share of a budget, reused from request to request.
type Claim struct {
	budget       *Budget
	held, wanted int
	granted      chan struct{}
}

// NewClaim returns an empty claim.
func (b *Budget) NewClaim() *Claim { return &Claim{budget: b, granted: make(chan struct{}, 1)} }

// Grow waits for n more bytes. Release is due even if it fails.
func (c *Claim) Grow(ctx context.Context, n int) error {
	b := c.budget
	b.mu.Lock()
	c.wanted = n
	if (len(b.waiters) == 0 || b.overdrawn == c) && b.grant(c) {
		b.mu.Unlock()
		return nil
	}
	b.waiters = append(b.waiters, c)
	b.mu.Unlock()
	select {
	case <-c.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.waiters, c); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
	} else {
		<-c.granted
	}
	return ctx.Err()
}

// Release gives back all that the claim holds.
func (c *Claim) Release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += c.held
	c.held = 0
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	for len(b.waiters) > 0 && b.grant(b.waiters[0]) {
		b.waiters[0].granted <- struct{}{}
		b.waiters = b.waiters[1:]
	}
}

func (b *Budget) grant(c *Claim) bool {
	switch {
	case c.wanted <= b.free:
		b.free -= c.wanted
		c.held += c.wanted
	case b.overdrawn == nil || b.overdrawn == c:
		b.overdrawn = c
	default:
		return false
	}
	return true
}
