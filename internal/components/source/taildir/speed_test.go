package taildir

import (
	"strings"
	"testing"

	"flume-agent/internal/testing/expect"
)

const speedLines, speedLineBytes = 20_000, 200

// reader returns a function that reads one file from start to end.
func reader(t testing.TB, keys string) (readAll func()) {
	s := &stepper{folder: newFolder(t), tb: t}
	s.append("app.log", strings.Repeat(strings.Repeat("x", speedLineBytes-1)+"\n", speedLines))
	s.start("app.log", "batchSize = 1000", keys)
	t.Cleanup(s.kill)
	return func() {
		s.locked(func() {
			f := s.byPath[s.path("app.log")]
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

func TestAllocationsArePerBatch(t *testing.T) {
	if allocations := testing.AllocsPerRun(3, reader(t, "fileHeader = true")); allocations > speedLines/100 {
		t.Fatalf("%v allocations for %d lines", allocations, speedLines)
	}
}

func BenchmarkRead(b *testing.B) {
	for name, keys := range map[string]string{
		"plain": "", "offsets": "byteOffsetHeader = true", "multiline": "multiline.startPattern = ^x\nmultiline.timeout = 0",
	} {
		b.Run(name, func(b *testing.B) {
			readAll := reader(b, keys)
			b.SetBytes(speedLines * speedLineBytes)
			for b.Loop() {
				readAll()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*speedLines), "ns/line")
		})
	}
}
