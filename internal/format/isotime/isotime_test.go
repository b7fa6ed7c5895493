package isotime

import (
	"errors"
	"testing"
	"time"
)

var tokyo = time.FixedZone("JST", 9*3600)

var spellings = map[string]string{
	"2026-12-25T10:00:01Z":                        "2026-12-25T10:00:01Z",
	"2026-12-25t10:00:01z":                        "2026-12-25T10:00:01Z",
	"2026-12-25 10:00:01,5+01":                    "2026-12-25T09:00:01.5Z",
	"2026-12-25 10:00:01 -0130":                   "2026-12-25T11:30:01Z",
	"2026-12-25T10:00:01.12345678987654321+01:00": "2026-12-25T09:00:01.123456789Z",
	"2026-12-25T10:00:01.020":                     "2026-12-25T01:00:01.02Z",
	"2024-02-29T10:00":                            "2024-02-29T01:00:00Z",
	"2016-12-31T23:59:60Z":                        "2017-01-01T00:00:00Z",
}

func TestSpellings(t *testing.T) {
	for text, want := range spellings {
		if got, err := Parse(text, tokyo); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
		if n := testing.AllocsPerRun(10, func() { _, _ = Parse(text, tokyo) }); n > 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}

func TestMistakes(t *testing.T) {
	for want, texts := range map[error][]string{
		errSpelling: {"", "2026-12-25", "2026-12-25T10", "2026-12-25T1:00:00Z", "2026/12/25 10:00:00", "2026-12-25T10:00:00.Z",
			"2026-12-25T10:00:00+1", "2026-12-25T10:00:00+01:", "2026-12-25T10:00:00Zx", "2026-12-25T10:00:00 ", "2026-12-25T10:00:00 0100"},
		errRange: {"2026-13-01T10:00:00Z", "2026-00-01T10:00:00Z", "2100-02-29T10:00:00Z", "2026-12-25T24:00:00Z", "2026-12-25T10:60:00Z",
			"2026-12-25T10:00:61Z", "2026-12-25T10:00:00+24", "2026-12-25T10:00:00+0160"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, tokyo); !errors.Is(err, want) {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

// Whatever the standard library both reads and writes as RFC 3339 means the same here.
func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text, tokyo)
		want, wantErr := time.Parse(time.RFC3339Nano, text)
		if wantErr != nil {
			return
		}
		if written, _ := want.MarshalText(); (err == nil || string(written) == text) && !got.Equal(want) {
			t.Fatalf("%q: got %v, %v; want %v", text, got, err, want)
		}
	})
}
