package sqldb

import "testing"

func FuzzCursor(f *testing.F) {
	f.Add(`after "2026-01-02 03:04:05" 17 x00ff 1.5e+00 floor "a \"b\""`)
	f.Fuzz(func(t *testing.T, line string) {
		first, err := parseCursor(line)
		if err != nil {
			return
		}
		if second, err := parseCursor(first.String()); err != nil || second.String() != first.String() {
			t.Fatalf("%s became %s: %v", first, second, err)
		}
	})
}

func TestLessByKeepsTheForm(t *testing.T) {
	for from, want := range map[string]string{
		"2026-01-01 00:00:30":              "2025-12-31 23:59:29",
		"2026-01-02T03:04:05.678Z":         "2026-01-02T03:03:04Z",
		"2026-01-02T03:04:05.678901+08:00": "2026-01-02T03:03:04+08:00",
		"2026-01-02":                       "2026-01-01",
		"100000000000000000000.5":          "99999999999999940000",
	} {
		v := textValue(from)
		if got, err := v.lessBy(60000); err != nil || string(got.bytes) != want {
			t.Errorf("%s gave %s, %v; want %s", from, got.bytes, err, want)
		}
	}
}

func TestDeletionMarks(t *testing.T) {
	for word, want := range map[string]bool{
		"": false, "0": false, "0.0": false, "false": false, `"N"`: false, `""`: false, "0000-00-00 00:00:00": false,
		"1": true, "true": true, "Y": true, `"2026-01-02T03:04:05"`: true,
	} {
		if v := textValue(word); v.isSet() != want {
			t.Errorf("%q: want %v", word, want)
		}
	}
}
