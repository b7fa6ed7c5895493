//go:build interop

// Package bench measures the agent as a process, beside Apache Flume. docs/performance.md has the method and the figures.
package bench

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"flume-agent/test/rig"
)

var (
	runs      = flag.Int("runs", 3, "runs of each workload, of which the median is reported")
	scale     = flag.Float64("scale", 1, "a factor on the size of each input")
	withFlume = flag.Bool("flume", true, "run Apache Flume too")
	chartPath = flag.String("chart", "", "draw the headline workloads into this SVG `file`")
)

// result is the medians of one workload.
type result struct {
	name         string
	agent, flume figures
	copyRate     float64
}

func BenchmarkHeadline(b *testing.B) {
	results := compareAll(b, headline)
	if *chartPath != "" {
		rig.Must(b, os.WriteFile(*chartPath, drawChart(results), 0o600))
	}
}

func BenchmarkEveryday(b *testing.B) { compareAll(b, everyday) }

func compareAll(b *testing.B, workloads []workload) (results []result) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			r := compare(b, w)
			r.report(b)
			results = append(results, r)
		})
	}
	return results
}

// compare alternates between the contenders, so that a slow period of the machine hits them alike.
func compare(b *testing.B, w workload) result {
	first, in := writeInput(b, w.line, 0, 1), writeInput(b, w.line, 1, 1+int(*scale*float64(w.lines)))
	run := func(isFlume bool) figures {
		s := newSite(b, isFlume)
		defer s.close()
		w.start(s)
		return s.measure(first, in)
	}
	var agent, flume, copies []figures
	for range *runs {
		copies, agent = append(copies, plainCopy(b, in)), append(agent, run(false))
		if *withFlume {
			flume = append(flume, run(true))
		}
	}
	return result{w.name, medians(agent), medians(flume), medians(copies).rate}
}

// plainCopy is the ceiling: reading and writing the same bytes.
func plainCopy(b *testing.B, in input) figures {
	from, err := os.Open(in.path)
	rig.Must(b, err)
	defer from.Close()
	to, err := os.Create(filepath.Join(b.TempDir(), "copy"))
	rig.Must(b, err)
	defer os.Remove(to.Name())
	defer to.Close()
	began := time.Now()
	// The wrappers keep the kernel from copying by reference.
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 256<<10))
	rig.Must(b, err)
	return figures{rate: float64(in.lines) / time.Since(began).Seconds()}
}

func medians(all []figures) figures {
	var rates, cpus, peaks []float64
	for _, f := range all {
		rates, cpus, peaks = append(rates, f.rate), append(cpus, f.cpuNanos), append(peaks, f.peakMiB)
	}
	return figures{median(rates), median(cpus), median(peaks)}
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func (r result) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*r.agent.rate/r.copyRate, "%copy")
	r.agent.report(b, "")
	if *withFlume {
		r.flume.report(b, "flume-")
		b.ReportMetric(r.agent.rate/r.flume.rate, "times-flume")
	}
}

func (f figures) report(b *testing.B, prefix string) {
	b.ReportMetric(f.rate, prefix+"events/s")
	b.ReportMetric(f.cpuNanos, prefix+"cpu-ns/event")
	b.ReportMetric(f.peakMiB, prefix+"peak-MiB")
}
