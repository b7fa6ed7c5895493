// Package jsontext checks and writes JSON without the allocations of encoding/json.
package jsontext

import "unicode/utf8"

// AppendString appends text in quotes. Bytes that are not UTF-8 become U+FFFD.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))])); size > 1 {
				i += size - 1
				continue
			}
		} else if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, plain = append(dst, text[plain:i]...), i+1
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
	return append(append(dst, text[plain:]...), '"')
}
