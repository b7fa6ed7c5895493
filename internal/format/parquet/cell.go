package parquet

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// A staged row is one cell for each column. A cell is a length plus one, and that many bytes.

func appendNull(dst []byte) []byte { return append(dst, 0) }

func appendCell[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))+1), data...)
}

func appendLong(dst []byte, n int64) []byte {
	start := len(dst)
	dst = binary.AppendVarint(append(dst, 0), n)
	dst[start] = byte(len(dst) - start)
	return dst
}

func appendDouble(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, 8+1), math.Float64bits(f))
}

// appendText writes U+FFFD for each byte that is not UTF-8, since one such byte makes readers refuse the file.
func appendText(dst []byte, text string) []byte { return appendCell(dst, repair(text)) }

func repair(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	repaired := make([]byte, 0, len(text)+8)
	for _, r := range text {
		repaired = utf8.AppendRune(repaired, r)
	}
	return string(repaired)
}

// span is where a cell's bytes are. No cell starts at 0, so the zero value is a null.
type span struct{ start, end uint32 }

var null span

func (s span) of(data []byte) []byte { return data[s.start:s.end] }

// appendSpans reports whether data is whole cells.
func appendSpans(dst []span, data []byte) ([]span, bool) {
	for at := 0; at < len(data); {
		size, width := uint64(data[at]), 1
		if size >= 0x80 {
			size, width = binary.Uvarint(data[at:])
		}
		switch at += width; {
		case width <= 0 || size > uint64(len(data)-at)+1:
			return dst, false
		case size == 0:
			dst = append(dst, null)
		default:
			dst = append(dst, span{uint32(at), uint32(at + int(size) - 1)})
			at += int(size) - 1
		}
	}
	return dst, true
}
