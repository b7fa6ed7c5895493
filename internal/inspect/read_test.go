package inspect_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/file"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
	"flume-agent/internal/inspect"
	"flume-agent/internal/wal"
	"flume-agent/test/rig"
)

// stopped returns a channel with one record for each batch.
func stopped(t *testing.T, batches ...[]event.Event) *file.Stopped {
	folders := wal.Folders{Checkpoint: t.TempDir(), Data: []string{t.TempDir()}}
	rig.Must(t, wal.Import(folders.Data, wal.Limits{MaxFileSize: 1 << 20}, wal.NewOrigin(), func(yield func(*event.Batch, error) bool) {
		for _, events := range batches {
			yield(ct.Batch(events...), nil)
		}
	}))
	c, err := file.Examine(t.Context(), folders, inspect.ScanProgress(io.Discard))
	rig.Must(t, err)
	return c
}

func TestDumpKeepsEveryByte(t *testing.T) {
	var out strings.Builder
	c := stopped(t, []event.Event{ct.Event("<a>\n", "città", "北京"), ct.Event(""), ct.Event("\x00\xff")})
	rig.Must(t, inspect.Dump(t.Context(), &out, io.Discard, c, inspect.Dumping{}))
	ct.Equal(t, strings.Split(out.String(), "\n"),
		`{"headers":{"città":"北京"},"body":"<a>\n"}`, `{"headers":{},"body":""}`, `{"headers":{},"bodyBase64":"AP8="}`, "")
}

type slowWriter struct{}

func (slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Minute)
	return len(p), nil
}

func TestALongRunShowsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes strings.Builder
		c := stopped(t, channeltest.Numbered(0, 6000), channeltest.Numbered(0, 2000), channeltest.Numbered(0, 2000))
		rig.Must(t, inspect.Dump(t.Context(), slowWriter{}, &notes, c, inspect.Dumping{Bodies: true}))
		ct.Equal(t, []string{notes.String()}, "read 8000 of 10000 events (80%)\n")
	})
}
