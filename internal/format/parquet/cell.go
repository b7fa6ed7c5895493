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

// cutCell returns the first cell of data, which is nil for a null, and the rest.
func cutCell(data []byte) (cell, rest []byte, ok bool) {
	size, width := binary.Uvarint(data)
	switch {
	case width <= 0 || size > uint64(len(data)-width)+1:
		return nil, nil, false
	case size == 0:
		return nil, data[width:], true
	}
	end := width + int(size) - 1
	return data[width:end], data[end:], true
}
