package flume

// Ledger turns a replayable source's receipts, which settle in any order, into
// a position that moves in order. The zero value is empty. It is not safe for
// concurrent use.
type Ledger[P any] struct {
	entries []ledgerEntry[P]
	mergeAt int
}

type ledgerEntry[P any] struct {
	receipt Receipt
	after   P
}

// Add records that the source is at position after once receipt, and all before
// it, are safe. A nil receipt stands for input that gave no events.
func (l *Ledger[P]) Add(receipt Receipt, after P) {
	l.entries = append(l.entries, ledgerEntry[P]{receipt, after})
	if len(l.entries) >= l.mergeAt {
		l.merge()
		l.mergeAt = 2*len(l.entries) + 8
	}
}

// merge folds each safe entry into the one before it, so that memory follows
// the number of open receipts however long the oldest stays open.
func (l *Ledger[P]) merge() {
	kept := l.entries[:1]
	for _, e := range l.entries[1:] {
		if e.isSafe() {
			kept[len(kept)-1].after = e.after
		} else {
			kept = append(kept, e)
		}
	}
	clear(l.entries[len(kept):])
	l.entries = kept
}

func (e ledgerEntry[P]) isSafe() bool { return e.receipt == nil || e.receipt.IsSafe() }

// Advance forgets the safe entries at the front, and returns the position after them if there were any.
func (l *Ledger[P]) Advance() (position P, moved bool) {
	for len(l.entries) > 0 && l.entries[0].isSafe() {
		position, moved = l.entries[0].after, true
		l.entries[0] = ledgerEntry[P]{}
		l.entries = l.entries[1:]
	}
	return position, moved
}

// Oldest returns the receipt that holds up the position after Advance, or nil if none does.
// If it has an error the source must go back to its safe position and empty the ledger.
func (l *Ledger[P]) Oldest() Receipt {
	if len(l.entries) == 0 {
		return nil
	}
	return l.entries[0].receipt
}

// Empty reports whether Advance has passed every entry.
func (l *Ledger[P]) Empty() bool { return len(l.entries) == 0 }
