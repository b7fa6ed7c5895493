package components

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/internal/event"
)

func openPut() (*Receipt, *Put) {
	receipt := NewReceipt()
	defer receipt.Seal()
	put := NewPut(event.NewBatch(0), event.Size{}, receipt)
	put.Accepted()
	return receipt, &put
}

func TestThePositionIsAlwaysAtTheFirstOpenReceipt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ledger Ledger[int]
		var open []*Put // nil once safe
		position := 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(*rapid.T) {
				receipt, put := openPut()
				open = append(open, put)
				ledger.Add(receipt, len(open))
			},
			"settle": func(t *rapid.T) {
				if i := rapid.IntRange(0, len(open)).Draw(t, "put"); i < len(open) && open[i] != nil {
					open[i].Safe()
					open[i] = nil
				}
			},
			"advance": func(t *rapid.T) {
				if after, moved := ledger.Advance(); moved {
					position = after
				}
				if want := slices.IndexFunc(append(open, new(Put)), func(p *Put) bool { return p != nil }); position != want {
					t.Fatalf("at %d, want %d", position, want)
				}
			},
		})
	})
}

func TestOneStuckReceiptDoesNotGrowTheLedger(t *testing.T) {
	var ledger Ledger[int]
	stuck, put := openPut()
	ledger.Add(stuck, 0)
	for i := range 10000 {
		ledger.Add(nil, i)
	}
	if len(ledger.entries) > 20 {
		t.Fatalf("%d entries", len(ledger.entries))
	}
	put.Safe()
	if position, _ := ledger.Advance(); position != 9999 {
		t.Fatal(position)
	}
}

func TestAnAbandonedPutHoldsThePosition(t *testing.T) {
	var ledger Ledger[int]
	receipt, put := openPut()
	ledger.Add(receipt, 1)
	put.Abandon()
	<-receipt.Safe()
	if _, moved := ledger.Advance(); moved || !errors.Is(ledger.Oldest().Err(), ErrClosed) {
		t.Fatal("the position passed events that were lost")
	}
}
