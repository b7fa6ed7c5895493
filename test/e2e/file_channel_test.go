package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/java/flumelog/flumelogtest"
	"flume-agent/internal/store/wal"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// fileChannelTo returns the config of an agent that only drains the channel in its home.
func fileChannelTo(sink string) string {
	return "a1.channels = c1\na1.sinks = k1\n" + rig.Keys("a1.sinks.k1", sink+"\nchannel = c1") +
		rig.Keys("a1.channels.c1", "type = file\ncheckpointDir = checkpoint\ndataDirs = data\nminimumRequiredSpace = 0")
}

func TestChannelCommandFollowsABacklogFromFlumeToDelivery(t *testing.T) {
	t.Parallel()
	home, pending := flumelogtest.Recorded(t)
	stuck := fileChannelTo(rig.To("avro", rig.FreePort(t)))
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(stuck), 0o600))
	want := func(wantCode int, want string, args ...string) {
		t.Helper()
		if output, code := rig.Run(t, home, append([]string{"channel"}, args...)...); code != wantCode || !strings.Contains(output, want) {
			t.Fatalf("%v gave %d, want %d and %q:\n%s", args, code, wantCode, want, output)
		}
	}
	const conf = "--conf-file=flume.conf"
	want(0, "120 events are in Flume's log-N files", "inspect", conf)
	want(0, `{"headers":{"city":"北京","n":"40"},"body":"queued 0040"}`, "dump", conf, "c1")
	want(1, "c1", "inspect", conf, "c2")

	agent := rig.Start(t, home, stuck)
	want(1, "stop the agent first", "verify", conf)
	want(0, "120 events are queued", "inspect", conf)
	want(0, "120 events are queued", "inspect", "--checkpoint-dir=checkpoint", "--data-dirs=data")
	agent.Stop()
	want(0, "120 events are queued", "inspect", "--checkpoint-dir=checkpoint", "--data-dirs=data")
	want(0, "120 queued events are intact", "verify", conf)
	output, _ := rig.Run(t, home, "channel", "dump", conf, "--bodies", "--limit=2")
	expect.Equal(t, []string{output}, "queued 0040\nqueued 0041\n")

	// A second segment, which is then damaged.
	storeBacklog(t, home, 3, []byte("doomed"))
	segments, _ := filepath.Glob(home + "/data/*.wal")
	data, err := os.ReadFile(segments[1])
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(segments[1], bytes.Replace(data, []byte("doomed"), []byte("Doomed"), 1), 0o600))
	want(1, "damaged at offset 16, with 3 queued events\n120 queued events are intact", "verify", conf)

	agent = rig.Start(t, home, fileChannelTo(rig.FileRoll("out")))
	agent.AwaitLog(filepath.Base(segments[1]) + ".damaged")
	agent.Stop()
	expect.Equal(t, []string{rig.Written(home + "/out")}, strings.Join(flumetest.Bodies(pending), "\n")+"\n")
	want(0, "is the copy of a damaged file, kept until you delete it\n0 events are queued", "inspect", conf)
}

func storeBacklog(t testing.TB, home string, events int, body []byte) {
	data := filepath.Join(home, "data")
	rig.Must(t, os.MkdirAll(data, 0o700))
	rig.Must(t, wal.Import([]string{data}, wal.Limits{MaxFileSize: 1 << 30}, wal.NewOrigin(), func(yield func(*flume.Batch, error) bool) {
		for ; events > 0; events -= 10_000 {
			batch := flume.NewBatch(0)
			for range min(events, 10_000) {
				batch.Add(nil, body)
			}
			if !yield(batch, nil) {
				return
			}
		}
	}))
}
