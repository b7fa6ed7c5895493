package jsontext

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendUnescaped appends what stood between the quotes of a string, with its escapes undone. It knows those of JSON,
// and \a, \v, \', \xHH and \UHHHHHHHH, which logs also have. Any other backslash stands for itself.
func AppendUnescaped(dst []byte, text string) []byte {
	const letters, meanings = `"\/'abfnrtv`, "\"\\/'\a\b\f\n\r\t\v"
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:at]...), text[at:]
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			dst, text = append(dst, meanings[i]), text[2:]
		} else if b, ok := hexEscape(text, `\x`, 2); ok {
			dst, text = append(dst, byte(b)), text[4:]
		} else if r, ok := hexEscape(text, `\U`, 8); ok {
			dst, text = utf8.AppendRune(dst, r), text[10:]
		} else if r, ok := hexEscape(text, `\u`, 4); ok {
			text = text[6:]
			low, _ := hexEscape(text, `\u`, 4)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
			dst = utf8.AppendRune(dst, r)
		} else {
			dst, text = append(dst, '\\'), text[1:]
		}
	}
}

func hexEscape(text, prefix string, digits int) (r rune, ok bool) {
	text, ok = strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	for _, c := range []byte(text[:digits]) {
		switch lower := c | 0x20; {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case lower-'a' <= 5:
			r = r<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}

// ClosingQuote returns the index of the first quote in text that no backslash escapes, or -1.
func ClosingQuote(text string) int {
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		quote, backslashes := from+i, 0
		for backslashes < i && text[quote-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return quote
		}
		from = quote + 1
	}
}
