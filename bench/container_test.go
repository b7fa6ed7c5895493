//go:build interop

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/format/jsontext"
	"flume-agent/test/rig"
)

// BenchmarkContainer tails an access log as it is, and as a CRI runtime and Docker would have written it.
func BenchmarkContainer(b *testing.B) {
	lines := 1 + int(*scale*5_000_000)
	first, plain := writeInput(b, accessLog, 0, 1), writeInput(b, accessLog, 1, lines)
	// The names give the events their pod's headers. Every input must come out as the plain one.
	wrapped := func(line shape) input {
		return input{asPodLog(b, writeInput(b, line, 1, lines).path), plain.tally}
	}
	run := func(keys string, in input) figures {
		s := newSite(b, false)
		defer s.close()
		tailThrough(keys, memory)(s)
		return s.measure(first, in)
	}
	cri, docker := wrapped(criLine), wrapped(dockerLine)
	var plainRuns, criRuns, dockerRuns []figures
	for range *runs {
		plainRuns = append(plainRuns, run("", plain))
		criRuns = append(criRuns, run("format = container", cri))
		dockerRuns = append(dockerRuns, run("format = container", docker))
	}
	b.ReportMetric(0, "ns/op")
	tail := medians(plainRuns)
	tail.report(b, "tail-")
	for prefix, f := range map[string]figures{"cri-": medians(criRuns), "docker-": medians(dockerRuns)} {
		f.report(b, prefix)
		b.ReportMetric(f.rate/tail.rate, prefix+"times-tail")
	}
}

func asPodLog(b *testing.B, path string) string {
	named := filepath.Join(filepath.Dir(path), "web-5d9_shop_api-"+strings.Repeat("a", 64)+".log")
	rig.Must(b, os.Rename(path, named))
	return named
}

// lineTime is that of a container that writes 10,000 lines a second.
func lineTime(n int) string {
	return time.Unix(1798192800, int64(n)*100_003).UTC().Format(time.RFC3339Nano)
}

func criLine(dst []byte, n int) []byte {
	return accessLog(fmt.Appendf(dst, "%s stdout F ", lineTime(n)), n)
}

func dockerLine(dst []byte, n int) []byte {
	dst = jsontext.AppendString(append(dst, `{"log":`...), append(accessLog(nil, n), '\n'))
	return fmt.Appendf(dst, `,"stream":"stdout","time":%q}`, lineTime(n))
}
