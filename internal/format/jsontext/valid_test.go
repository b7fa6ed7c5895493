package jsontext

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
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

func BenchmarkValid(b *testing.B) {
	body := []byte(`{"ts":"2026-12-25T10:03:05.086Z","trace":"5c6e433715ba2bdd177219d30e7a269f","user":{"uid":3560440,"plan":"pro"},` +
		`"ms":705.8,"message":"handled \"/item/28a372db8f\" from the cache","level":"info"}`)
	for name, valid := range map[string]func([]byte) bool{"ours": Valid, "gjson": gjson.ValidBytes, "encoding-json": json.Valid} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if !valid(body) {
					b.Fatal("it is refused")
				}
			}
		})
	}
}
