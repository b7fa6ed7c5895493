// Package jsontext checks, reads and writes JSON text without the allocations of encoding/json.
package jsontext

import (
	"math/bits"
	"unicode/utf8"
)

// ByteOrderMark may start the first line of a file.
const ByteOrderMark = "\ufeff"

// AppendString appends text in quotes. Bytes that are not UTF-8 become U+FFFD.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := PlainPrefix(text); i < len(text); i++ {
		c := text[i]
		if isPlain(c) {
			i += PlainPrefix(text[i:]) - 1
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))])); size > 1 {
				i += size - 1
				continue
			}
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		switch {
		case c >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			dst = append(dst, '\\', c)
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

func isPlain(c byte) bool { return c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' }

// PlainPrefix returns how many bytes at the start of text are ASCII that a JSON string holds without an escape.
func PlainPrefix[T string | []byte](text T) int {
	const ones = 0x0101010101010101
	i := 0
	for ; i+8 <= len(text); i += 8 {
		b := text[i : i+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A byte's top bit ends up set if it was set, or a subtraction went below zero. A borrow spoils only later bytes.
		if special := (word | (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) & (0x80 * ones); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(text) && isPlain(text[i]) {
		i++
	}
	return i
}
