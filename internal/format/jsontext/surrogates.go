package jsontext

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const unitSize = len(`\u0000`)

// codeUnit reads the \u escape that text starts with, or returns -1.
func codeUnit(text string) rune {
	if unit, ok := hexEscape(text, `\u`, 4); ok {
		return unit
	}
	return -1
}

// AppendPaired appends valid JSON with \ufffd for each half of a surrogate pair that stands alone, which strict readers refuse.
func AppendPaired(dst []byte, text string) []byte {
	for i := strings.IndexByte(text, '\\'); i >= 0; i = strings.IndexByte(text, '\\') {
		dst, text = append(dst, text[:i]...), text[i:]
		switch unit := codeUnit(text); {
		case !utf16.IsSurrogate(unit):
			dst, text = append(dst, text[:2]...), text[2:]
		case utf16.DecodeRune(unit, codeUnit(text[unitSize:])) == utf8.RuneError:
			dst, text = append(dst, `\ufffd`...), text[unitSize:]
		default:
			dst, text = append(dst, text[:2*unitSize]...), text[2*unitSize:]
		}
	}
	return append(dst, text...)
}
