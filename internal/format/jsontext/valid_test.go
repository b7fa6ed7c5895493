package jsontext

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzValid(f *testing.F) {
	for _, seed := range []string{"", " {} ", `{"a":[1,-2.5e3,null,"\u00e9"]}`, "{} {}", `{"a":01}`, "\"\xff\"", "\"\n\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if Valid(body) != json.Valid(body) {
			t.Fatalf("%q: got %v", body, Valid(body))
		}
	})
}

func TestValidLimitsDepth(t *testing.T) {
	for depth, want := range map[int]bool{MaxDepth: true, MaxDepth + 1: false, 8 << 20: false} {
		if got := Valid([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))); got != want {
			t.Errorf("depth %d: got %v", depth, got)
		}
	}
}
