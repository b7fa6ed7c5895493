package logger

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/testing/expect"
)

func TestLogsFlumesLineAndNoControlCharacter(t *testing.T) {
	rig := flumetest.NewRig(t, "maxBytesToLog = 4")
	if err := flumetest.Open(t, rig, Spec).Write(t.Context(), []flume.Event{flumetest.Event("Hi\n!cut", "k", "a\nb")}); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, []string{rig.Logs.All()[0].Message}, "Event: { headers:{k=a.b} body: 48 69 0A 21                                     Hi.! }")
}

func TestLinesThatNobodyReadsAreNotDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log, err := logging.New(logging.Options{Level: "info", Format: "console"}, writer)
		if err != nil {
			t.Fatal(err)
		}
		s, events := &sink{log: log.Logger}, []flume.Event{flumetest.Event("a")}
		for range 5 {
			if s.Write(t.Context(), events) == nil {
				t.Error("a write succeeded")
			}
		}
		read := make(chan []byte)
		go func() {
			text, _ := io.ReadAll(reader)
			read <- text
		}()
		synctest.Wait()
		if err := s.Write(t.Context(), events); err != nil {
			t.Error(err)
		}
		_ = writer.Close()
		expect.Equal(t, []int{strings.Count(string(<-read), "Event:")}, 2)
	})
}
