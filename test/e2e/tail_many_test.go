package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

func TestMoreFilesThanDescriptors(t *testing.T) {
	t.Parallel()
	const files = 300
	home, logs, out := t.TempDir(), t.TempDir(), t.TempDir()
	for i := range files {
		tailAppend(t, filepath.Join(logs, fmt.Sprint(i)), tailLines(i, i+1))
	}
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(rig.Flow(tailSource(logs+"/.*"), "type = memory", rig.FileRoll(out))), 0o600))
	cmd := rig.Command(t, home, "agent", "-f", rig.ConfPath(home))
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 64 && exec "$0" "$@"`}, cmd.Args...)
	agent := rig.Spawn(t, cmd)
	agent.Await("the lines", func() bool { return tailSize(out) == len(tailLines(0, files)) })
	if tailStop(t, agent); strings.Contains(agent.Log(), "too many open files") {
		t.Fatal("the agent ran out of descriptors")
	}
}

// BenchmarkTailedFiles takes one agent through the life of many files, and checks its output.
// Each figure named after a phase is the agent's CPU time in it.
func BenchmarkTailedFiles(b *testing.B) {
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				tailMany(b, files)
			}
		})
	}
}

func tailMany(b *testing.B, files int) {
	const linesAtOnce, idleTime = 20, 30 * time.Second
	logs, out := b.TempDir(), b.TempDir()
	var input strings.Builder
	lines := 0
	writeAll := func(first func(path string)) {
		for i := range files {
			path, text := filepath.Join(logs, fmt.Sprintf("app%d.log", i)), tailLines(lines, lines+linesAtOnce)
			first(path)
			tailAppend(b, path, text)
			input.WriteString(text)
			lines += linesAtOnce
		}
	}
	writeAll(func(string) {})
	agent := rig.Start(b, b.TempDir(), rig.Flow(tailSource(logs+"/.*"), "type = memory\ncapacity = 10000", rig.FileRoll(out)))
	var used time.Duration
	catchUp := func() time.Duration {
		agent.Await("the lines", func() bool { return tailSize(out) >= input.Len() })
		before := used
		used = agent.CPU()
		return used - before
	}
	report := func(phase string) { b.ReportMetric(float64(catchUp().Milliseconds()), phase+"-ms") }

	report("start")
	writeAll(func(string) {})
	report("append")
	time.Sleep(5 * time.Second)
	catchUp()
	time.Sleep(idleTime)
	b.ReportMetric(100*catchUp().Seconds()/idleTime.Seconds(), "idle-%core")
	b.ReportMetric(float64(agent.Descriptors()), "descriptors")
	b.ReportMetric(agent.PeakMiB(), "peak-MiB")

	writeAll(func(path string) { rig.Must(b, os.Rename(path, path+".1")) })
	report("rename")
	writeAll(func(path string) {
		text, err := os.ReadFile(path)
		rig.Must(b, err)
		rig.Must(b, os.WriteFile(path+".2", text, 0o600))
		rig.Must(b, os.Truncate(path, 0))
	})
	report("copytruncate")
	time.Sleep(6 * time.Second) // A copy that was taken for a new file would be sent by now.
	agent.Stop()
	if got, want := slices.Sorted(strings.Lines(rig.Written(out))), slices.Sorted(strings.Lines(input.String())); !slices.Equal(got, want) {
		b.Fatalf("the output (%d lines) differs from the input (%d lines)", len(got), len(want))
	}
	b.ReportMetric(0, "ns/op")
}
