package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// TestFileSinksRepeatNothingAfterKills drains a full channel, so that no source has a part in the outcome.
// The sinks change their names at every start, and take turns to be left out.
func TestFileSinksRepeatNothingAfterKills(t *testing.T) {
	t.Parallel()
	const lines, hours, kills = 300_000, 3, 12
	const buckets = hdfsNoRolling + "hdfs.path = file://OUT/%H\nhdfs.rollCount = 7000\n"
	for name, sinks := range map[string][]string{
		"file_roll": {rig.FileRoll("OUT")},
		"gzip":      {buckets + "hdfs.fileType = CompressedStream\nhdfs.codeC = gzip"},
		"both":      {rig.FileRoll("OUT"), buckets + "hdfs.fileType = DataStream"},
	} {
		t.Run(name, func(t *testing.T) {
			home, out, monitor := t.TempDir(), t.TempDir(), rig.FreePort(t)
			hdfsLog(t, home+"/app.log", lines, hours)
			channel := "a1.channels = c1\na1.channels.c1.type = file\n"
			agent := rig.Start(t, home, channel+"a1.sources = r1\n"+rig.Keys("a1.sources.r1",
				"type = TAILDIR\nchannels = c1\nbatchSize = 1000\nfilegroups = g\nfilegroups.g = "+home+"/app.log\ninterceptors = i\n"+
					rig.Keys("interceptors.i", hdfsTimeFromLine)), rig.Monitoring(monitor)...)
			queued := func() float64 { return rig.Metric(t, monitor, "flume_channel_size") }
			agent.Await("the channel to fill", func() bool { return queued() == lines })
			agent.Stop()

			conf := func(turn int) string {
				text, names := channel, ""
				for i, keys := range sinks {
					if len(sinks) == 1 || turn%3 != i {
						name := fmt.Sprintf("k%d_%d", i, turn)
						names += " " + name
						text += rig.Keys("a1.sinks."+name, "channel = c1\n"+strings.ReplaceAll(keys, "OUT", out))
					}
				}
				return text + "a1.sinks =" + names + "\n"
			}
			for turn := range kills {
				enough := min(rig.Size(out)+1+rand.IntN(lines/kills), lines*198)
				agent = rig.Start(t, home, conf(turn))
				for deadline := time.Now().Add(time.Second); rig.Size(out) < enough && time.Now().Before(deadline); {
					time.Sleep(time.Millisecond)
				}
				time.Sleep(rand.N(10 * time.Millisecond))
				agent.Kill()
			}
			agent = rig.Start(t, home, conf(kills), rig.Monitoring(monitor)...)
			agent.Await("the channel to drain", func() bool { return queued() == 0 })
			agent.Stop()

			want, err := os.ReadFile(home + "/app.log")
			rig.Must(t, err)
			if got := finishedLines(t, out); !slices.Equal(got, slices.Sorted(strings.Lines(string(want)))) {
				t.Errorf("%d lines, of which %d differ, for %d", len(got), len(slices.Compact(got)), lines)
			}
		})
	}
}

// finishedLines returns, sorted, the lines of the plain and gzip files below dir.
func finishedLines(t *testing.T, dir string) (lines []string) {
	for _, path := range rig.Files(dir) {
		text, err := os.ReadFile(path)
		rig.Must(t, err)
		if strings.HasSuffix(path, ".tmp") || len(text) == 0 {
			t.Errorf("%s is left with %d bytes", path, len(text))
		} else if strings.HasSuffix(path, ".gz") {
			plain, err := gzip.NewReader(bytes.NewReader(text))
			rig.Must(t, err)
			text, err = io.ReadAll(plain)
			rig.Must(t, err)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	slices.Sort(lines)
	return lines
}
