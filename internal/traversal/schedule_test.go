package traversal

import (
	"slices"
	"testing"
	"time"

	"flume-agent/internal/testing/expect"
)

func openHours(s Schedule) string {
	hours := []byte("........................")
	for hour := range hours {
		if s.allows(time.Date(2026, 1, 1, hour, 59, 0, 0, time.UTC)) {
			hours[hour] = 'x'
		}
	}
	return string(hours)
}

func TestSchedule(t *testing.T) {
	for text, want := range map[string]string{
		"":              "xxxxxxxxxxxxxxxxxxxxxxxx",
		"0-0":           "xxxxxxxxxxxxxxxxxxxxxxxx",
		"0-24":          "xxxxxxxxxxxxxxxxxxxxxxxx",
		"22-6:12-13":    "xxxxxx......x.........xx",
		"01 - 02, 23-0": ".x.....................x",
	} {
		var s Schedule
		expect.NoError(t, s.UnmarshalText([]byte(text)))
		same(t, openHours(s), want)
	}
	for _, text := range []string{"5", "5-5", "1-25", "-1-3", "9:00-17:00", "night", "24-0"} {
		if new(Schedule).UnmarshalText([]byte(text)) == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	f.Add("22-6:12-13")
	f.Fuzz(func(t *testing.T, text string) {
		var s Schedule
		if s.UnmarshalText([]byte(text)) == nil && !slices.Contains(s.closed[:], false) {
			t.Fatalf("%q never runs", text)
		}
	})
}
