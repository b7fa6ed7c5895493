package jsontext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAppendString(f *testing.F) {
	for _, seed := range []string{"", "plain", "a\"b\\c\n\t\x00\x1f", "北京 🌊 \uFFFD", "caf\xe9", "\xe5\x8c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := AppendString(nil, []byte(text))
		var got string
		if err := json.Unmarshal(quoted, &got); err != nil || !utf8.Valid(quoted) || got != string([]rune(text)) {
			t.Fatalf("%q became %s: %v", text, quoted, err)
		}
	})
}

func FuzzUnescape(f *testing.F) {
	for _, seed := range []string{`plain text, and long"`, `a\"b\\"c`, `\u00e9\ud83c\udf0a\ud83c\u0041\/\b"`, `\x4\u12\`, "12345678\x7f\x1f", "1234567 é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain := 0
		for plain < len(text) && isPlain(text[plain]) {
			plain++
		}
		if got := PlainPrefix(text); got != plain {
			t.Fatalf("the plain prefix of %q is %d long", text, got)
		}
		AppendUnescaped(nil, text)
		var want string
		decoder := json.NewDecoder(strings.NewReader(`"` + text))
		if decoder.Decode(&want) != nil || !utf8.ValidString(text) {
			return
		}
		end := ClosingQuote(text)
		if end != int(decoder.InputOffset())-2 || string(AppendUnescaped(nil, text[:end])) != want {
			t.Fatalf("%q ends at %d, and should be %q", text, end, want)
		}
	})
}
