package jsontext

import (
	"encoding/json"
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
