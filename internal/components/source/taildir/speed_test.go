package taildir

import (
	"strings"
	"testing"
	"time"

	"flume-agent/internal/testing/expect"
)

const speedLines, speedLineBytes = 20_000, 200

func plainLine(_, _, text string) string { return text }

// reader returns a function that reads one file from start to end.
func reader(t testing.TB, keys string, line runtime) (readAll func()) {
	s := &stepper{folder: newFolder(t), tb: t}
	var file strings.Builder
	text := strings.Repeat(strings.Repeat("x", 30)+`"`, speedLineBytes)[:speedLineBytes-1] + "\n"
	for n := range speedLines {
		file.WriteString(line(time.Unix(1798192800, int64(n)*100_003).UTC().Format(time.RFC3339Nano), "stdout", text))
	}
	s.append(podLink, file.String())
	s.start(".*log", "batchSize = 1000", keys)
	t.Cleanup(s.kill)
	return func() {
		s.locked(func() {
			f := s.byPath[s.path(podLink)]
			s.setProgress(f, progress{})
			s.enqueue(f)
		})
		lines := 0
		for d, ok := s.next(); ok; d, ok = s.next() {
			lines += len(d.batch.Events)
			d.batch.Release()
			s.delivered(d, nil)
		}
		expect.Equal(t, []int{lines}, speedLines)
	}
}

const everyLineStarts = "multiline.startPattern = ^x\nmultiline.timeout = 0"

var readCases = map[string]struct {
	keys string
	line runtime
}{
	"plain":         {"", plainLine},
	"offsets":       {"byteOffsetHeader = true", plainLine},
	"multiline":     {everyLineStarts, plainLine},
	"cri":           {asContainer, criLine},
	"cri-multiline": {asContainer + "\n" + everyLineStarts, criLine},
	"docker":        {asContainer, dockerLine},
}

func TestAllocationsArePerBatch(t *testing.T) {
	for name, c := range readCases {
		// The bound is loose because pools forget at random under the race detector.
		if allocations := testing.AllocsPerRun(3, reader(t, c.keys+"\nfileHeader = true", c.line)); allocations > speedLines/10 {
			t.Errorf("%s: %v allocations for %d lines", name, allocations, speedLines)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for name, c := range readCases {
		b.Run(name, func(b *testing.B) {
			readAll := reader(b, c.keys, c.line)
			b.SetBytes(speedLines * speedLineBytes)
			for b.Loop() {
				readAll()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*speedLines), "ns/line")
		})
	}
}
