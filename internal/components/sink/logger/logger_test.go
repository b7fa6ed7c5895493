package logger

import (
	"testing"

	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
)

func TestLogsFlumesLineAndNoControlCharacter(t *testing.T) {
	rig := ct.NewRig(t, "maxBytesToLog = 4")
	if err := ct.Open(t, rig, Spec).Write(t.Context(), []event.Event{ct.Event("Hi\n!cut", "k", "a\nb")}); err != nil {
		t.Fatal(err)
	}
	ct.Equal(t, []string{rig.Logs.All()[0].Message}, "Event: { headers:{k=a.b} body: 48 69 0A 21                                     Hi.! }")
}
