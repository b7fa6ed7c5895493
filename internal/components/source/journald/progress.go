package journald

import (
	"errors"
	"os"
	"sync"

	"flume-agent/flume"
	"flume-agent/internal/store/statefile"
)

// progress is how far the source has read, and how much of that is safe. A reload hands it to the next instance.
type progress struct {
	mu     sync.Mutex
	read   position
	ledger flume.Ledger[position]
	safe   state
	// saved is what the file holds.
	saved state
}

// newProgress begins a run at a saved state, or at the stored cursor that extends it.
func newProgress(saved state, stored []flume.Cursor) *progress {
	p := &progress{safe: saved, saved: saved}
	for _, c := range stored {
		if put := decodePut(c); saved.isExtendedBy(put) {
			p.safe = put.state
		}
	}
	p.rewind()
	return p
}

// rewind goes back to the safe position. Nothing may be reading.
func (p *progress) rewind() {
	p.read, p.ledger, p.safe.Run = p.safe.position, flume.Ledger[position]{}, newID()
}

// after returns the put of the entries that were read next.
func (p *progress) after(c chunk) put {
	p.mu.Lock()
	defer p.mu.Unlock()
	return put{state{position{c.last, p.read.Entries + c.entries}, p.safe.lineage}, p.saved.Entries}
}

func (p *progress) add(receipt flume.Receipt, after position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read = after
	p.ledger.Add(receipt, after)
}

// advance moves the safe position, and reports whether a channel has given up events that must be read again.
func (p *progress) advance() (abandoned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if safe, moved := p.ledger.Advance(); moved {
		p.safe.position = safe
	}
	oldest := p.ledger.Oldest()
	return oldest != nil && oldest.Err() != nil
}

// save writes the safe position if it has moved, or if the file has been deleted. Only one goroutine saves and advances.
func (p *progress) save(to store, cursors flume.Cursors) error {
	renewed, err := to.owner.Renew()
	if err != nil {
		return err
	}
	if _, err := os.Stat(to.path); p.safe == p.saved && !renewed && !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := statefile.Write(to.path, p.safe.encode()); err != nil {
		return err
	}
	p.mu.Lock()
	p.saved = p.safe
	p.mu.Unlock()
	cursors.Forget(func(c flume.Cursor) bool { return !p.saved.isExtendedBy(decodePut(c)) })
	return nil
}
