package redaction

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

func (r *Redactor) findEmails(text []byte) {
	for sign := -1; ; {
		next := bytes.IndexByte(text[sign+1:], '@')
		if next < 0 {
			return
		}
		sign += next + 1
		if start, end := localStart(text, sign), domainEnd(text, sign+1); start < sign && end > 0 {
			r.value = r.value[:0]
			for _, c := range string(text[start:end]) {
				r.value = utf8.AppendRune(r.value, unicode.ToLower(c))
			}
			r.add(start, end, emailRule, r.value)
		}
	}
}

func isAlphabetic(c rune) bool {
	if c < utf8.RuneSelf {
		return isLetter(byte(c)) //nolint:gosec // It is ASCII.
	}
	return unicode.IsLetter(c) || unicode.IsMark(c)
}

// isUnspaced reports whether c is of a script that leaves no space before or after an address.
func isUnspaced(c rune) bool {
	return c >= 0xe00 && (c == 'ー' || unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// localStart returns where the name before an @ starts. It stops at = / ? and &, which are allowed in a name, but in logs end a field.
func localStart(text []byte, sign int) int {
	start := sign
	for start > 0 {
		c, size := utf8.DecodeLastRune(text[:start])
		// A byte that is not UTF-8 is most likely a letter of another charset.
		inName := isAlphabetic(c) || unicode.IsDigit(c) || c == utf8.RuneError || c == '.' || c == '_' || c == '%' || c == '+' || c == '-' || c == '\''
		if !inName || isLetter(text[start]) && isUnspaced(c) {
			break
		}
		start -= size
	}
	return runEnd(text, start, func(c byte) bool { return c == '.' || c == '\'' })
}

// domainEnd returns the end of the last label after a dot that could be a top-level domain, or 0.
func domainEnd(text []byte, start int) (end int) {
	for label, i := start, start; ; i++ {
		letters, onlyLetters := 0, true
		for i < len(text) {
			c, size := utf8.DecodeRune(text[i:])
			if !isAlphabetic(c) && !unicode.IsDigit(c) && c != '-' && c != '_' && c != utf8.RuneError || end > 0 && isLetter(text[i-1]) && isUnspaced(c) {
				break
			}
			i += size
			if onlyLetters = onlyLetters && isAlphabetic(c); onlyLetters {
				letters++
			}
			if label > start && letters >= 2 && (onlyLetters || bytes.HasPrefix(text[label:], []byte("xn--"))) {
				end = i
			}
		}
		if i == label || at(text, i) != '.' {
			return end
		}
		label = i + 1
	}
}
