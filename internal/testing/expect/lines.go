package expect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
)

// Lines returns an event for each line of the files that match a pattern.
func Lines(t testing.TB, pattern string) (events []flume.Event) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			events = append(events, flume.Event{Body: []byte(strings.TrimSuffix(line, "\n"))})
		}
	}
	return events
}
