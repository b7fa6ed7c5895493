package charset_test

import (
	"io"
	"strings"
	"testing"

	"flume-agent/internal/java/charset"
)

func TestJavaNames(t *testing.T) {
	for want, names := range map[string]string{
		"UTF-8": "UTF-8 utf8 Utf-8", "ISO-8859-1": "iso-8859-1 ISO8859_1 8859_1 latin1", "US-ASCII": "ASCII us-ascii",
		"ISO-8859-15": "ISO8859_15", "windows-1252": "Cp1252 windows-1252", "GBK": "gbk GB2312 MS936 CP936 EUC_CN",
		"GB18030": "gb18030", "Shift_JIS": "SJIS MS932 shift-jis windows-31j", "EUC-KR": "EUC_KR MS949", "EUC-JP": "EUC_JP",
		"UTF-16": "UTF_16 Unicode", "UTF-16LE": "UnicodeLittleUnmarked utf-16le", "UTF-32": "UTF-32", "UTF-32LE": "UTF_32LE",
		"KOI8-R": "KOI8_R", "IBM037": "Cp037", "IBM1047": "Cp1047", "Big5": "big5 MS950",
	} {
		first, _ := charset.Lookup(want)
		for name := range strings.FieldsSeq(names) {
			if c, err := charset.Lookup(name); err != nil || c.String() != want || c != first {
				t.Errorf("%s is %v (%v), want %s", name, c, err, want)
			}
		}
	}
	for _, name := range []string{"", "UTF-9", "UTF-7", "Cp12"} {
		if err := new(charset.Charset).UnmarshalText([]byte(name)); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestConversion(t *testing.T) {
	for _, c := range []struct{ name, text, encoded string }{
		{"UTF-8", "é\xff", "é\xff"},
		{"ISO-8859-1", "café\u0080", "caf\xe9\x80"},
		{"GBK", "北京", "\xb1\xb1\xbe\xa9"},
		{"UTF-16", "a🌊", "\xfe\xff\x00a\xd8\x3c\xdf\x0a"},
	} {
		set, _ := charset.Lookup(c.name)
		streamed, _ := io.ReadAll(set.NewReader(strings.NewReader(c.encoded)))
		if got := string(set.Decode([]byte(c.encoded))); got != c.text || string(streamed) != c.text {
			t.Errorf("%s decodes to %q and %q, want %q", c.name, got, streamed, c.text)
		}
		if got := string(set.Encode([]byte(c.text))); got != c.encoded {
			t.Errorf("%s encodes to %q, want %q", c.name, got, c.encoded)
		}
	}
}

func TestMissingCharactersBecomeQuestionMarks(t *testing.T) {
	for _, name := range []string{"ISO-8859-1", "US-ASCII", "Shift_JIS"} {
		set, _ := charset.Lookup(name)
		if got := string(set.Encode([]byte("a🌊b\xff"))); got != "a?b?" {
			t.Errorf("%s gives %q", name, got)
		}
	}
}
