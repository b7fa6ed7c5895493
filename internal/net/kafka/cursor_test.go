package kafka

import (
	"testing"

	"flume-agent/flume"
)

func FuzzCursor(f *testing.F) {
	f.Add(cursor{Version: cursorVersion, Claim: 1, Next: at(5)}.encode(), "c/g/logs:0")
	f.Fuzz(func(t *testing.T, value, key string) {
		for _, c := range newKeyPrefix("c", "g").parse([]flume.Cursor{{Key: key, Value: value}}) {
			if c.encode() != value {
				t.Fatalf("%q was read as %+v", value, c)
			}
		}
	})
}

func TestWithoutTopicIDsOnlyAnOffsetShowsTheSameTopic(t *testing.T) {
	for found, want := range map[groupOffset]bool{{offset: -1}: false, {offset: 2}: true} {
		if got := (cursor{Claim: 1, Found: found.digest(), Next: at(5)}).extends(found, noTopicID); got != want {
			t.Errorf("at %d got %v, want %v", found.offset, got, want)
		}
	}
}
