package parquet

import (
	"encoding/binary"
	"math"

	pq "github.com/parquet-go/parquet-go"
)

// rows is one block, sorted into leaves. Its values point into the block.
type rows struct {
	count  int
	leaves [][]pq.Value
}

// decode reports whether the block holds whole rows of these columns.
func (r *rows) decode(block []byte, columns []column) bool {
	for i := range r.leaves {
		r.leaves[i] = r.leaves[i][:0]
	}
	for r.count = 0; len(block) > 0; r.count++ {
		leaf := 0
		for i := range columns {
			cell, rest, ok := cutCell(block)
			switch {
			case !ok:
			case columns[i].kind == kindMap:
				ok = r.addMap(leaf, cell)
				leaf++
			case cell == nil:
				r.add(leaf, pq.Value{}, 0, 0)
			default:
				var value pq.Value
				value, ok = decodeCell(columns[i].kind, cell)
				r.add(leaf, value, 0, 1)
			}
			if !ok {
				return false
			}
			block, leaf = rest, leaf+1
		}
	}
	return true
}

func (r *rows) add(leaf int, value pq.Value, repetition, definition int) {
	r.leaves[leaf] = append(r.leaves[leaf], value.Level(repetition, definition, leaf))
}

func decodeCell(k kind, cell []byte) (pq.Value, bool) {
	switch k {
	case kindLong, kindTimestamp:
		n, width := binary.Varint(cell)
		return pq.Int64Value(n), width > 0
	case kindDouble:
		if len(cell) != 8 {
			return pq.Value{}, false
		}
		return pq.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(cell))), true
	case kindBoolean:
		return pq.BooleanValue(string(cell) == "\x01"), len(cell) == 1
	}
	return pq.ByteArrayValue(cell), true
}

// addMap reads a cell that holds a cell for each key and each value.
func (r *rows) addMap(leaf int, pairs []byte) bool {
	if len(pairs) == 0 {
		r.add(leaf, pq.Value{}, 0, 0)
		r.add(leaf+1, pq.Value{}, 0, 0)
	}
	cells := 0
	for ; len(pairs) > 0; cells++ {
		cell, rest, _ := cutCell(pairs)
		if cell == nil {
			return false
		}
		r.add(leaf+cells%2, pq.ByteArrayValue(cell), min(cells/2, 1), 1)
		pairs = rest
	}
	return cells%2 == 0
}
