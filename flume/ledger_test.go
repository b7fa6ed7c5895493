package flume

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// receipt is one that the test settles. A ledger does not wait, so it needs no channels.
type receipt struct {
	Receipt
	safe bool
	err  error
}

func (r *receipt) IsSafe() bool { return r.safe }
func (r *receipt) Err() error   { return r.err }

func TestThePositionIsAlwaysAtTheFirstOpenReceipt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ledger Ledger[int]
		var open []*receipt // nil once safe
		position := 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(*rapid.T) {
				open = append(open, new(receipt))
				ledger.Add(open[len(open)-1], len(open))
			},
			"settle": func(t *rapid.T) {
				if i := rapid.IntRange(0, len(open)).Draw(t, "put"); i < len(open) && open[i] != nil {
					open[i].safe = true
					open[i] = nil
				}
			},
			"advance": func(t *rapid.T) {
				if after, moved := ledger.Advance(); moved {
					position = after
				}
				if want := slices.IndexFunc(append(open, new(receipt)), func(r *receipt) bool { return r != nil }); position != want {
					t.Fatalf("at %d, want %d", position, want)
				}
			},
		})
	})
}

func TestOneStuckReceiptDoesNotGrowTheLedger(t *testing.T) {
	var ledger Ledger[int]
	stuck := new(receipt)
	ledger.Add(stuck, 0)
	for i := range 10000 {
		ledger.Add(nil, i)
	}
	if len(ledger.entries) > 20 {
		t.Fatalf("%d entries", len(ledger.entries))
	}
	stuck.safe = true
	if position, _ := ledger.Advance(); position != 9999 {
		t.Fatal(position)
	}
}

func TestAnAbandonedPutHoldsThePosition(t *testing.T) {
	var ledger Ledger[int]
	closed := errors.New("closed")
	ledger.Add(&receipt{err: closed}, 1)
	if _, moved := ledger.Advance(); moved || !errors.Is(ledger.Oldest().Err(), closed) {
		t.Fatal("the position passed events that were lost")
	}
}
