package logging

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text with a dot for whatever could end a line or steer a terminal.
func Printable(text []byte) string {
	return strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			return '.'
		}
		return r
	}, string(text))
}
