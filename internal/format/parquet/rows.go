package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	pq "github.com/parquet-go/parquet-go"
)

// rows is one block, sorted into leaves. Its values point into the block.
type rows struct {
	count  int
	cells  []span
	leaves [][]pq.Value
}

// decode reports whether the block holds whole rows of these columns.
func (r *rows) decode(block []byte, columns []column) bool {
	var ok bool
	if r.cells, ok = appendSpans(r.cells[:0], block); !ok || len(r.cells)%len(columns) != 0 {
		return false
	}
	r.count = len(r.cells) / len(columns)
	leaf := 0
	for i, c := range columns {
		cells := r.cells[min(i, len(r.cells)):]
		if c.kind == kindMap {
			ok = r.decodeMaps(leaf, block, cells, len(columns))
			leaf++
		} else {
			r.leaves[leaf] = slices.Grow(r.leaves[leaf][:0], r.count)[:r.count]
			ok = decodeValues(r.leaves[leaf], c.kind, block, cells, len(columns))
		}
		if leaf++; !ok {
			return false
		}
	}
	return true
}

// decodeValues fills values from every stride'th cell.
func decodeValues(values []pq.Value, k kind, block []byte, cells []span, stride int) bool {
	physical := k.node().Type().Kind()
	for i := range values {
		at := cells[i*stride]
		switch cell := at.of(block); {
		case at == null:
			values[i] = pq.Value{}
		case physical == pq.ByteArray:
			values[i] = pq.ByteArrayValue(cell)
		case physical == pq.Int64:
			n, width := binary.Varint(cell)
			if width <= 0 {
				return false
			}
			values[i] = pq.Int64Value(n)
		case physical == pq.Double && len(cell) == 8:
			values[i] = pq.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(cell)))
		case physical == pq.Boolean && len(cell) == 1:
			values[i] = pq.BooleanValue(cell[0] != 0)
		default:
			return false
		}
	}
	// In the loop above, this would stall on reading a value that was only just stored.
	for i := range values {
		if cells[i*stride] != null {
			values[i] = values[i].Level(0, 1, 0)
		}
	}
	return true
}

// decodeMaps reads cells that hold a cell for each key and each value.
func (r *rows) decodeMaps(leaf int, block []byte, cells []span, stride int) bool {
	sides := r.leaves[leaf : leaf+2]
	sides[0], sides[1] = sides[0][:0], sides[1][:0]
	var parts []span
	for row := range r.count {
		pairs := cells[row*stride].of(block)
		var ok bool
		if parts, ok = appendSpans(parts[:0], pairs); !ok || len(parts)%2 != 0 {
			return false
		}
		if len(parts) == 0 {
			sides[0], sides[1] = append(sides[0], pq.Value{}), append(sides[1], pq.Value{})
		}
		for i, part := range parts {
			sides[i%2] = append(sides[i%2], pq.ByteArrayValue(part.of(pairs)).Level(min(i/2, 1), 1, 0))
		}
	}
	return true
}
