package queue

import (
	"sync"
	"sync/atomic"
)

// Receipt is a flume.Receipt, which the puts of one batch settle.
type Receipt struct {
	accepted, safe chan struct{}

	mu                 sync.Mutex
	unaccepted, unsafe int
	err                error
	tally              *Tally
}

// Tally tells whether a group of receipts is safe.
type Tally struct {
	open   atomic.Int64
	failed atomic.Bool
}

// Settled reports whether every receipt is safe or has failed.
func (t *Tally) Settled() bool { return t.open.Load() == 0 }

// Failed reports whether any receipt has failed.
func (t *Tally) Failed() bool { return t.failed.Load() }

// CountIn adds a receipt that is not sealed to tally, unless it is in one already.
func (r *Receipt) CountIn(tally *Tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tally == nil {
		r.tally = tally
		tally.open.Add(1)
	}
}

// NewReceipt returns a receipt that stays open until Seal, so that the first of
// its puts cannot settle it before the last is made.
func NewReceipt() *Receipt {
	return &Receipt{accepted: make(chan struct{}), safe: make(chan struct{}), unaccepted: 1, unsafe: 1}
}

// Seal says that the receipt has all its puts.
func (r *Receipt) Seal() { r.adjust(-1, -1, nil) }

// Accepted is closed when every put is accepted or abandoned; Err tells which.
func (r *Receipt) Accepted() <-chan struct{} { return r.accepted }

// Safe is closed when every put is safe or abandoned; Err tells which.
func (r *Receipt) Safe() <-chan struct{} { return r.safe }

// Err returns why a put was abandoned, or nil. That happens only when a channel closes.
func (r *Receipt) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// IsSafe reports whether a crash can no longer lose the batch.
func (r *Receipt) IsSafe() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unsafe == 0 && r.err == nil
}

func (r *Receipt) adjust(unaccepted, unsafe int, cause error) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = cause
	}
	if r.tally != nil && cause != nil {
		r.tally.failed.Store(true)
	}
	r.unaccepted += unaccepted
	if unaccepted < 0 && r.unaccepted == 0 {
		close(r.accepted)
	}
	r.unsafe += unsafe
	if unsafe < 0 && r.unsafe == 0 {
		if r.tally != nil {
			r.tally.open.Add(-1)
		}
		close(r.safe)
	}
}
