package tcpserver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// While others wait for memory, a request must receive one part in
	// progressParts of what it holds within each stallTime. A slower one would
	// outlast the 20 s that Flume's clients give a call.
	stallTime     = time.Second
	progressParts = 32
	// checkInterval is how often the requests that wait look for stalled ones.
	checkInterval = stallTime / 8
	// A request leaves headroomFactor times its size free for smaller ones, up to a quarter of the budget.
	headroomFactor = 8
)

// ErrEvicted ends a request that held memory, and made no progress, while others waited for it.
var ErrEvicted = errors.New("the peer stalled in the middle of a request while others waited for requestBudget")

// Budget bounds the memory of a source's requests in progress, so that no peer can hold up the rest:
//
//   - Requests claim bytes as they arrive, so those that each hold a part could
//     wait for each other for ever. Therefore one at a time may overdraw.
//   - Large requests leave room for smaller ones, which do not queue behind them.
//   - When a request has to wait, those whose peers have stalled are evicted.
type Budget struct {
	total int

	mu        sync.Mutex
	free      int
	holders   map[*Claim]struct{}
	waiters   []*Claim // oldest request first
	overdrawn *Claim
	// newestNext has overdrafts go by turns to the oldest waiter, so that none
	// starves, and to the newest, so that a queue of stalled peers does not delay it.
	newestNext bool
	requests   uint64
	checked    time.Time
}

// NewBudget returns a budget of that many bytes.
func NewBudget(bytes int) *Budget {
	return &Budget{total: bytes, free: bytes, holders: map[*Claim]struct{}{}}
}

// Claim is one connection's share of a budget, reused from request to request by one goroutine.
type Claim struct {
	budget    *Budget
	interrupt func()
	granted   chan struct{}

	expected, received int
	progressed         atomic.Bool

	// The budget's lock guards the rest.
	request uint64
	// charged is the part of held that is not overdraft.
	held, charged, wanted int
	// reading says that the request depends on its peer, which was last seen to make progress at lastProgress.
	reading      bool
	lastProgress time.Time
	complete     bool
	evicted      bool
}

// NewClaim returns an empty claim. An eviction calls interrupt, which must make the request's read fail and must not block.
func (b *Budget) NewClaim(interrupt func()) *Claim {
	return &Claim{budget: b, interrupt: interrupt, granted: make(chan struct{}, 1)}
}

// Expect says how large the request may become.
func (c *Claim) Expect(bytes int) { c.expected = bytes }

// Grow waits for n more bytes. Release is due even if it fails.
func (c *Claim) Grow(ctx context.Context, n int) error {
	if granted, err := c.ask(n); granted || err != nil {
		return err
	}
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	for {
		c.budget.evictStalled()
		select {
		case <-c.granted:
			return nil
		case <-check.C:
		case <-ctx.Done():
			c.withdraw()
			return ctx.Err()
		}
	}
}

// ask takes n bytes, or else joins the waiters.
func (c *Claim) ask(n int) (granted bool, err error) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.evicted {
		return false, ErrEvicted
	}
	if c.request == 0 {
		b.requests++
		c.request, b.holders[c] = b.requests, struct{}{}
	}
	c.wanted, c.reading = n, false
	if b.fits(c) || b.overdrawn == nil || b.overdrawn == c {
		b.grant(c)
		return true, nil
	}
	i, _ := slices.BinarySearchFunc(b.waiters, c, func(x, y *Claim) int { return cmp.Compare(x.request, y.request) })
	b.waiters = slices.Insert(b.waiters, i, c)
	return false, nil
}

func (c *Claim) withdraw() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.waiters, c); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
	} else {
		<-c.granted
	}
}

// Received notes that n more bytes of the request have come.
func (c *Claim) Received(n int) {
	// Others change held only while this goroutine waits in Grow.
	c.received += n
	if c.received > c.held/progressParts {
		c.received = 0
		c.progressed.Store(true)
	}
}

// Complete says that the whole request has come, so that it can no longer be evicted. It returns Err.
func (c *Claim) Complete() error {
	c.budget.mu.Lock()
	c.complete, c.reading = true, false
	c.budget.mu.Unlock()
	return c.Err()
}

// Err returns ErrEvicted if the claim has been evicted, which is final.
func (c *Claim) Err() error {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if c.evicted {
		return ErrEvicted
	}
	return nil
}

// Release gives back all that the claim holds.
func (c *Claim) Release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += c.charged
	delete(b.holders, c)
	c.request, c.held, c.charged, c.expected, c.received, c.complete = 0, 0, 0, 0, 0, false
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	b.wakeWaiters()
}

func (b *Budget) wakeWaiters() {
	wake := func(c *Claim) {
		b.grant(c)
		c.granted <- struct{}{}
	}
	rest := b.waiters[:0]
	for _, c := range b.waiters {
		if b.fits(c) {
			wake(c)
		} else {
			rest = append(rest, c)
		}
	}
	clear(b.waiters[len(rest):])
	b.waiters = rest
	if b.overdrawn != nil || len(rest) == 0 {
		return
	}
	next := 0
	if b.newestNext {
		next = len(rest) - 1
	}
	wake(rest[next])
	b.waiters, b.newestNext = slices.Delete(rest, next, next+1), !b.newestNext
}

func (b *Budget) fits(c *Claim) bool {
	headroom := min(headroomFactor*max(c.expected, c.held+c.wanted), b.total/4)
	return c.wanted <= b.free-headroom
}

// grant gives c what it wants, as an overdraft if that does not fit.
func (b *Budget) grant(c *Claim) {
	if b.fits(c) {
		b.free -= c.wanted
		c.charged += c.wanted
	} else {
		b.overdrawn = c
	}
	c.held += c.wanted
	c.reading, c.lastProgress = !c.complete, time.Now()
}

func (b *Budget) evictStalled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if now.Sub(b.checked) < checkInterval/2 {
		return
	}
	b.checked = now
	for c := range b.holders {
		progressed := c.progressed.Swap(false)
		switch {
		case !c.reading:
		case progressed:
			c.lastProgress = now
		case now.Sub(c.lastProgress) >= stallTime:
			c.reading, c.evicted = false, true
			c.interrupt()
		}
	}
}
