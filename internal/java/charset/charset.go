// Package charset converts text by Java's names for character sets.
package charset

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Charset is an option that names a character set. Unset, it is UTF-8.
// Charsets are equal when they are the same set, by whatever name.
type Charset struct {
	name     string
	encoding encoding.Encoding
}

// Lookup takes an IANA name or one of Java's, in any letter case.
func Lookup(name string) (Charset, error) {
	iana := ianaName(name)
	switch iana {
	case "UTF32":
		return Charset{"UTF-32", utf32.UTF32(utf32.BigEndian, utf32.UseBOM)}, nil
	case "UTF32BE":
		return Charset{"UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, nil
	case "UTF32LE":
		return Charset{"UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, nil
	}
	for _, candidate := range []string{name, iana} {
		switch e, _ := ianaindex.MIME.Encoding(candidate); e {
		case nil:
		case unicode.UTF8:
			return Charset{}, nil
		default:
			canonical, err := ianaindex.MIME.Name(e)
			return Charset{canonical, e}, err
		}
	}
	return Charset{}, fmt.Errorf("unknown charset %q; write a name such as UTF-8, ISO-8859-1, windows-1252 or GBK", name)
}

// javaNames maps the start of Java's own spellings, without punctuation, to IANA's. The first to fit wins.
var javaNames = [...][2]string{
	{"UTF8", "UTF-8"}, {"UTF16", "UTF-16"}, {"UNICODEBIGUNMARKED", "UTF-16BE"}, {"UNICODELITTLEUNMARKED", "UTF-16LE"},
	{"UNICODEBIG", "UTF-16"}, {"UNICODE", "UTF-16"}, {"ASCII", "US-ASCII"}, {"ISO8859", "ISO-8859-"}, {"8859", "ISO-8859-"},
	{"CP125", "windows-125"}, {"MS874", "windows-874"}, {"TIS620", "windows-874"}, {"KOI8", "KOI8-"},
	{"GB2312", "GBK"}, {"EUCCN", "GBK"}, {"MS950", "Big5"}, {"BIG5HKSCS", "Big5"}, {"MS949", "EUC-KR"}, {"EUC", "EUC-"},
	{"SJIS", "Shift_JIS"}, {"SHIFTJIS", "Shift_JIS"}, {"MS932", "Shift_JIS"}, {"WINDOWS31J", "Shift_JIS"},
	{"ISO2022JP", "ISO-2022-JP"}, {"MACROMAN", "macintosh"}, {"CP", "IBM"},
}

func ianaName(name string) string {
	bare := strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(name))
	for _, pair := range javaNames {
		if rest, ok := strings.CutPrefix(bare, pair[0]); ok {
			return pair[1] + rest
		}
	}
	return bare
}

// UnmarshalText looks the name up.
func (c *Charset) UnmarshalText(name []byte) (err error) {
	*c, err = Lookup(string(name))
	return err
}

// String returns the set's usual name.
func (c Charset) String() string {
	if c.IsUTF8() {
		return "UTF-8"
	}
	return c.name
}

// IsUTF8 reports whether text in the set needs no conversion.
func (c Charset) IsUTF8() bool { return c.encoding == nil }

// Encoding returns the set for use with package transform.
func (c Charset) Encoding() encoding.Encoding {
	if c.IsUTF8() {
		return unicode.UTF8
	}
	return c.encoding
}

// Decode returns p in UTF-8, with U+FFFD for what cannot be decoded. For UTF-8 it returns p itself, unchecked.
func (c Charset) Decode(p []byte) []byte {
	if c.IsUTF8() {
		return p
	}
	text, _ := c.encoding.NewDecoder().Bytes(p) // Decoders replace; they do not fail.
	return text
}

// NewReader is like Decode, for a stream.
func (c Charset) NewReader(r io.Reader) io.Reader {
	if c.IsUTF8() {
		return r
	}
	return c.encoding.NewDecoder().Reader(r)
}

// Encode returns UTF-8 text in the set, with ? for a character that the set
// lacks, as Java writes it. For UTF-8 it returns text itself.
func (c Charset) Encode(text []byte) []byte {
	if c.IsUTF8() {
		return text
	}
	var encoded []byte
	for encoder := c.encoding.NewEncoder(); ; {
		var done int
		var err error
		encoded, done, err = transform.Append(encoder, encoded, text)
		if err == nil {
			return encoded
		}
		_, width := utf8.DecodeRune(text[done:])
		encoded, text = append(encoded, '?'), text[done+width:]
	}
}
