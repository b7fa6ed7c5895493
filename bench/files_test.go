//go:build interop

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// BenchmarkTailedFiles takes one agent through the life of many files.
// Each figure named after a phase is the agent's CPU time in it.
func BenchmarkTailedFiles(b *testing.B) {
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) { tailMany(b, files) })
	}
}

func tailMany(b *testing.B, files int) {
	const linesAtOnce, idleTime = 20, 30 * time.Second
	s := newSite(b, false)
	var sent tally
	writeAll := func(first func(path string)) {
		for i := range files {
			path := filepath.Join(s.logs, fmt.Sprintf("app%d.log", i))
			first(path)
			rig.Append(b, path, sent.more(accessLog, linesAtOnce))
		}
	}
	writeAll(func(string) {})
	agent := s.start(rig.Flow("type = TAILDIR\nfilegroups = g\nfilegroups.g = "+s.logs+"/.*", "type = memory\ncapacity = 10000", s.fileRoll("k1", 100)))
	var used time.Duration
	catchUp := func() time.Duration {
		s.awaitBytes(sent.bytes)
		before := used
		used = agent.CPU()
		return used - before
	}
	report := func(phase string) { b.ReportMetric(milliseconds(catchUp()), phase+"-ms") }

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
	s.check(sent)
	b.ReportMetric(0, "ns/op")
}
