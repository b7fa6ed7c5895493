package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestOutboxKeepsTheContract(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "outbox")
	flumetest.TestSink(t, flumetest.NewRig(t, "directory = "+dir), outboxSink, flumetest.Samples(), func() (events []flume.Event) {
		for line := range strings.Lines(readFiles(t, dir)) {
			events = append(events, flumetest.Event(strings.TrimSuffix(line, "\n")))
		}
		return events
	})
}

func TestOutboxPassesOnWhatItsSerializerRejects(t *testing.T) {
	dir := t.TempDir()
	rig := flumetest.NewRig(t, "serializer = csv\nserializer.columns = user\ndirectory = "+dir)
	rig.Types = append(rig.Types, csvSerializer)
	err := flumetest.Open(t, rig, outboxSink).Write(t.Context(), []flume.Event{flumetest.Event("a", "user", "ada"), flumetest.Event("b")})
	if verdicts := flume.Verdicts(err, 0, 2); len(verdicts) != 1 || verdicts[0].Index != 1 || !verdicts[0].Rejected {
		t.Errorf("the verdicts are %#v", verdicts)
	}
	if got := readFiles(t, dir); got != "ada,a\n" {
		t.Errorf("the outbox holds %q", got)
	}
}

func readFiles(t *testing.T, dir string) string {
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return all.String()
}
