package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// tailLines returns numbered lines of many lengths, with bytes that are not text among them.
func tailLines(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "%d 北京\t\xff\x00%s\n", i, strings.Repeat("x", i%300))
	}
	return text.String()
}

func tailSource(path string) string {
	return "type = TAILDIR\nfilegroups = g\nfilegroups.g = " + path + "\n"
}

func tailStop(t *testing.T, agents ...*rig.Process) {
	t.Helper()
	for _, agent := range agents {
		if code := agent.Stop(); code != 0 {
			t.Fatalf("exit code %d", code)
		}
	}
}

func tailSame(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("the output (%d bytes) differs from the input (%d bytes)", len(got), len(want))
	}
}

func TestLogCrossesTwoAgentsThroughACollectorRestart(t *testing.T) {
	t.Parallel()
	log, port := filepath.Join(t.TempDir(), "app.log"), rig.FreePort(t)
	collect := func(out string) *rig.Process {
		return rig.Start(t, t.TempDir(), rig.Flow(rig.Listen("avro", port), "type = memory", rig.FileRoll(out)))
	}
	// The last part is written after the stop, so the stop is midway however the timing falls.
	before, after := tailLines(0, 100_000), tailLines(100_000, 101_000)
	first, second := t.TempDir(), t.TempDir()
	rig.Append(t, log, before)

	collector := collect(first)
	sender := rig.Start(t, t.TempDir(), rig.Flow(tailSource(log), "type = memory", rig.To("avro", port)))
	collector.Await("the first lines", func() bool { return rig.Size(first) > 0 })
	tailStop(t, collector)
	t.Logf("stopped after %d of %d bytes", rig.Size(first), len(before))
	rig.Append(t, log, after)

	collector = collect(second)
	collector.Await("the rest", func() bool { return strings.HasSuffix(rig.Written(second), after) })
	tailStop(t, sender, collector)
	tailSame(t, rig.Written(first)+rig.Written(second), before+after)
}

func TestCallsInFlightKeepOrderThroughStopsAndReloadsAtBothEnds(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"avro", "thrift"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			log, out, port, text := filepath.Join(t.TempDir(), "app.log"), t.TempDir(), rig.FreePort(t), ""
			confs := []string{
				rig.Flow(rig.Listen(kind, port), "type = memory\ncapacity = 300", rig.FileRoll(out)),
				rig.Flow(tailSource(log), "type = memory\ncapacity = 20000", rig.To(kind, rig.Delay(t, port, 20*time.Millisecond))),
			}
			homes := []string{t.TempDir(), t.TempDir()}
			agents := []*rig.Process{rig.Start(t, homes[0], confs[0]), rig.Start(t, homes[1], confs[1])}
			for turn := range 4 {
				more, end := tailLines(turn*40_000, (turn+1)*40_000), turn%2
				rig.Append(t, log, more)
				agents[end].Await("further lines", func() bool { return rig.Size(out) > len(text)+len(more)/10 })
				if text += more; turn < 2 {
					tailStop(t, agents[end])
					agents[end] = rig.Start(t, homes[end], confs[end])
					continue
				}
				rig.Must(t, os.WriteFile(rig.ConfPath(homes[end]), []byte(confs[end]+"a1."+[]string{"sources.r1", "sinks.k1"}[end]+".maxConnections = 7\n"), 0o600))
				agents[end].Signal(syscall.SIGHUP)
				agents[end].AwaitLog("reloaded")
			}
			agents[0].Await("the rest", func() bool { return rig.Size(out) >= len(text) })
			tailStop(t, agents[1], agents[0])
			tailSame(t, rig.Written(out), text)
		})
	}
}

func TestReloadRepeatsNoLineThatIsStillInTheChannel(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]func(dir string) string{
		"TAILDIR":  func(dir string) string { return tailSource(dir + "/.*log") },
		"spooldir": func(dir string) string { return "type = spooldir\nspoolDir = " + dir + "\n" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, logs, out, port, text := t.TempDir(), t.TempDir(), t.TempDir(), rig.FreePort(t), tailLines(0, 1000)
			text = strings.ToValidUTF8(text, "")
			rig.Append(t, filepath.Join(logs, "app.log"), text)
			conf := func(more string) string { return rig.Flow(source(logs)+more, "type = memory", rig.To("avro", port)) }

			sender := rig.Start(t, home, conf(""))
			sender.AwaitLog("connection refused")
			rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf("batchSize = 7")), 0o600))
			sender.Signal(syscall.SIGHUP)
			sender.AwaitLog("reloaded")

			collector := rig.Start(t, t.TempDir(), rig.Flow(rig.Listen("avro", port), "type = memory", rig.FileRoll(out)))
			collector.Await("the lines", func() bool { return rig.Size(out) >= len(text) })
			tailStop(t, sender, collector)
			tailSame(t, rig.Written(out), text)
		})
	}
}
