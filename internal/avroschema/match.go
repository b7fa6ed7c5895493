package avroschema

import "encoding/binary"

// Matches reports whether data is exactly one datum of the schema.
func (s *Schema) Matches(data []byte) bool {
	// Nulls and empty records take no bytes, so the data alone does not bound the work.
	w := walker{data: data, steps: 64*len(data) + 1<<16}
	return w.skip(s, 0) && len(w.data) == 0
}

const maxDepth = 1000

type walker struct {
	data  []byte
	steps int
}

func (w *walker) long() (int64, bool) {
	n, size := binary.Varint(w.data)
	w.data = w.data[max(size, 0):]
	return n, size > 0
}

func (w *walker) advance(n int64) bool {
	if n < 0 || n > int64(len(w.data)) {
		return false
	}
	w.data = w.data[n:]
	return true
}

func (w *walker) skip(s *Schema, depth int) bool {
	if w.steps--; w.steps < 0 || depth > maxDepth {
		return false
	}
	switch s.kind {
	case fixed:
		return w.advance(s.size)
	case boolean:
		return len(w.data) > 0 && w.data[0] <= 1 && w.advance(1)
	case record:
		for _, field := range s.parts {
			if !w.skip(field, depth+1) {
				return false
			}
		}
		return true
	case array:
		return w.skipBlocks(s.parts[0], depth+1)
	}
	n, ok := w.long()
	switch s.kind {
	case integer:
		return ok && n == int64(int32(n))
	case sized:
		return ok && w.advance(n)
	case enum:
		return ok && 0 <= n && n < s.size
	case union:
		return ok && 0 <= n && n < int64(len(s.parts)) && w.skip(s.parts[n], depth+1)
	default:
		return ok
	}
}

func (w *walker) skipBlocks(item *Schema, depth int) bool {
	for {
		count, ok := w.long()
		if count < 0 {
			// A negative count is followed by the block's size in bytes.
			_, ok = w.long()
			count = -count
		}
		if !ok || count <= 0 {
			return ok && count == 0
		}
		for range count {
			if !w.skip(item, depth) {
				return false
			}
		}
	}
}
