package rolling

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/flume"
)

func marshaled(l line) []byte {
	text, _ := json.Marshal(l)
	return withChecksum(text[:len(text)-1])
}

func TestALineIsWhatTheLibraryWouldWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := line{entry: entry{ID: rapid.Int64().Draw(t, "id"), Owned: true, write: rapid.Make[write]().Draw(t, "write")}}
		l.Delivered = rapid.Make[eventList]().Draw(t, "delivered")
		l.Fate = rapid.SampledFrom([]fate{undecided, delivered, void, spared}).Draw(t, "fate")
		if got, want := l.text(), marshaled(l); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func BenchmarkLine(b *testing.B) {
	w := write{Start: 1 << 20, End: 2 << 20, Head: headOf(make([]byte, 5000)), Events: eventList{flume.Range{Series: 4711, To: 100}}}
	for name, text := range map[string]func(line) []byte{"own": line.text, "library": marshaled} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				text(line{entry: entry{ID: 1, Owned: true, write: w}})
			}
		})
	}
}
