package redaction

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isHex(c byte) bool    { return isDigit(c) || c|0x20-'a' < 6 }
func isWord(c byte) bool   { return isDigit(c) || isLetter(c) || c == '_' }

// at returns a byte of text, or 0 outside it.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// runStart returns the start of the run of bytes that ends before end.
func runStart(text []byte, end int, in func(byte) bool) int {
	for end > 0 && in(text[end-1]) {
		end--
	}
	return end
}

// runEnd returns the end of the run of bytes that begins at start.
func runEnd(text []byte, start int, in func(byte) bool) int {
	for start < len(text) && in(text[start]) {
		start++
	}
	return start
}

// number returns the value of a few digits.
func number(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}
