package logger_test

import (
	"regexp"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/logger"
)

func TestConformance(t *testing.T) {
	rig := flumetest.NewRig(t, "")
	// A line shows only the start of a body, so these are short.
	events := []flume.Event{flumetest.Event("a", "host", "h"), flumetest.Event("b")}
	line := regexp.MustCompile(`^Event: \{ headers:\{(?:(host)=(h))?\} body: [0-9A-F]+ +(\w) \}$`)
	flumetest.TestSink(t, rig, logger.Spec, events, func() (logged []flume.Event) {
		for _, entry := range rig.Logs.All() {
			parts := line.FindStringSubmatch(entry.Message)
			if parts == nil {
				t.Fatalf("the log has the line %q", entry.Message)
			}
			logged = append(logged, flumetest.Event(parts[3], strings.Fields(parts[1]+" "+parts[2])...))
		}
		return logged
	})
}
