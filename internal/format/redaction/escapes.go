package redaction

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// dialect is a way to decode text.
type dialect int

const (
	// stringEscapes undoes JSON's escapes, in the inside of a string. It leaves any other backslash.
	stringEscapes dialect = iota
	// looseEscapes undoes what may stand anywhere in a log: %40, \x40 and \u0040.
	looseEscapes
	// flatJSON undoes the escapes of a whole document, but for those that would end a regex's "[^"]*" or ".*" too soon.
	flatJSON
	// compactJSON is flatJSON without the white space between tokens.
	compactJSON
	// verbatimJSON changes nothing, and only keeps a span from cutting an escape.
	verbatimJSON
)

// standIn is ASCII's substitute, which is neither a letter nor white space.
const standIn = 0x1a

// decoder walks the escapes of a text.
type decoder struct {
	text    []byte
	dialect dialect
	// The current escape is text[start:end], and stands for value[:size]. After the last, start is len(text).
	start, end, size int
	value            [len(`\ud83d\ude00`)]byte
	// saved is how much longer the text before the current escape is than what it stands for.
	saved    int
	inString bool
}

func newDecoder(text []byte, in dialect) decoder {
	d := decoder{text: text, dialect: in}
	d.advance()
	return d
}

func (d *decoder) done() bool { return d.start == len(d.text) }

// advance moves on to the next escape.
func (d *decoder) advance() {
	d.saved += d.end - d.start - d.size
	for i := d.end; i < len(d.text); i++ {
		width := 0
		switch c := d.text[i]; {
		case c == '\\':
			width = d.readBackslash(d.text[i:])
		case c == '%' && d.dialect == looseEscapes:
			width = d.readPercent(d.text[i:])
		case c > '"' || d.dialect != compactJSON:
		case c == '"':
			d.inString = !d.inString
		case !d.inString:
			width, d.size = 1, 0
		}
		if width > 0 {
			d.start, d.end = i, i+width
			return
		}
	}
	d.start, d.end, d.size = len(d.text), len(d.text), 0
}

// readPercent takes %2540 in one step, since each redirect of a URL can add a layer.
func (d *decoder) readPercent(text []byte) (width int) {
	for width = 1; ; width += 2 {
		c, ok := readHex(text[width:], 2)
		if !ok && width == 1 {
			return 0
		} else if !ok {
			return width
		}
		d.value[0], d.size = byte(c), 1 //nolint:gosec // It has two digits.
		if c != '%' {
			return width + 2
		}
	}
}

func (d *decoder) readBackslash(text []byte) (width int) {
	if len(text) < 2 {
		return 0
	}
	var c rune
	switch i := strings.IndexByte(`"\/bfnrt`, text[1]); {
	case text[1] == 'u':
		c, width = readUnicode(text)
	case d.dialect != looseEscapes && i >= 0:
		c, width = rune("\"\\/\b\f\n\r\t"[i]), 2
	case d.dialect == looseEscapes && text[1] == 'x':
		if c, ok := readHex(text[2:], 2); ok {
			d.value[0], d.size = byte(c), 1 //nolint:gosec // It has two digits.
			return 4
		}
	}
	if d.dialect == verbatimJSON {
		d.size = copy(d.value[:], text[:width])
		return width
	}
	if (d.dialect == flatJSON || d.dialect == compactJSON) && strings.ContainsRune("\"\\\n\r\u0085\u2028\u2029", c) {
		c = standIn
	}
	d.size = utf8.EncodeRune(d.value[:], c)
	return width
}

// readUnicode reads \uXXXX, or two that are a surrogate pair.
func readUnicode(text []byte) (c rune, width int) {
	c, ok := readHex(text[2:], 4)
	if !ok {
		return 0, 0
	}
	if rest, more := bytes.CutPrefix(text[6:], []byte(`\u`)); more && utf16.IsSurrogate(c) {
		low, _ := readHex(rest, 4)
		if pair := utf16.DecodeRune(c, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return c, 6
}

func readHex(text []byte, digits int) (value rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	for _, c := range text[:digits] {
		switch {
		case isDigit(c):
			value = value<<4 | rune(c-'0')
		case isHex(c):
			value = value<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, false
		}
	}
	return value, true
}

// appendDecoded appends the text, decoded. It works on a copy of a new decoder, which can then locate.
func (d decoder) appendDecoded(dst []byte) []byte {
	done := 0
	for ; !d.done(); d.advance() {
		dst, done = append(append(dst, d.text[done:d.start]...), d.value[:d.size]...), d.end
	}
	return append(dst, d.text[done:]...)
}

// locate returns where a range of the decoded text came from, in whole escapes. Ranges must come in order.
func (d *decoder) locate(start, end int) (from, to int) {
	from, within := d.seek(start)
	if within {
		from = d.start
	}
	if to, within = d.seek(end); within {
		to = d.end
	}
	return from, to
}

func (d *decoder) seek(offset int) (source int, withinEscape bool) {
	for ; !d.done() && offset+d.saved > d.start; d.advance() {
		if offset+d.saved < d.start+d.size {
			return 0, true
		}
	}
	return offset + d.saved, false
}
