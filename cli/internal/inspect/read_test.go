package inspect_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/cli/internal/inspect"
	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/store/wal"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// stopped returns a channel with one record for each batch.
func stopped(t *testing.T, batches ...[]flume.Event) *file.Stopped {
	folders := wal.Folders{Checkpoint: t.TempDir(), Data: []string{t.TempDir()}}
	rig.Must(t, wal.Import(folders.Data, wal.Limits{MaxFileSize: 1 << 20}, wal.NewOrigin(), func(yield func(*flume.Batch, error) bool) {
		for _, events := range batches {
			yield(flumetest.Batch(events...), nil)
		}
	}))
	c, err := file.Examine(t.Context(), folders, inspect.ScanProgress(io.Discard))
	rig.Must(t, err)
	return c
}

func TestDumpKeepsEveryByte(t *testing.T) {
	var out strings.Builder
	c := stopped(t, []flume.Event{flumetest.Event("<a>\n", "città", "北京"), flumetest.Event(""), flumetest.Event("\x00\xff")})
	rig.Must(t, inspect.Dump(t.Context(), &out, io.Discard, c, inspect.Dumping{}))
	expect.Equal(t, strings.Split(out.String(), "\n"),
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
		c := stopped(t, queuetest.Numbered(0, 6000), queuetest.Numbered(0, 2000), queuetest.Numbered(0, 2000))
		rig.Must(t, inspect.Dump(t.Context(), slowWriter{}, &notes, c, inspect.Dumping{Bodies: true}))
		expect.Equal(t, []string{notes.String()}, "read 8000 of 10000 events (80%)\n")
	})
}
