//go:build interop

package bench

import (
	"fmt"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// BenchmarkBuckets writes through the HDFS sink to file://, by the hour in each line, beside file_roll behind the same source.
func BenchmarkBuckets(b *testing.B) {
	lines := int(*scale * 5_000_000)
	for _, c := range []struct {
		name             string
		hours, linesEach int
	}{{"1", 1, 1}, {"1000-in-order", 1000, lines / 1000}, {"100-mixed", 100, 1}, {"1000-mixed", 1000, 1}} {
		b.Run(c.name, func(b *testing.B) {
			in := writeInput(b, func(dst []byte, n int) []byte {
				return accessLog(fmt.Appendf(dst, "%d ", 1707436800000+n/c.linesEach%c.hours*3600_000), n)
			}, 0, lines)
			var rolled, bucketed []figures
			for range *runs {
				s := newSite(b, false)
				rolled = append(rolled, timeBuckets(s, in, s.fileRoll("k1", 1000)))
				s = newSite(b, false)
				bucketed = append(bucketed, timeBuckets(s, in, "type = hdfs\n"+rig.Keys("hdfs", `path = file://`+s.out+`/%Y-%m-%d/%H
					fileType = DataStream
					batchSize = 1000
					rollInterval = 0
					rollSize = 0
					rollCount = 0`)))
			}
			medians(bucketed).report(b, "")
			b.ReportMetric(100*medians(bucketed).rate/medians(rolled).rate, "%file_roll")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// timeBuckets watches the agent's writes, since sizing a thousand files again and again would take a core from it.
func timeBuckets(s *site, in input, sink string) figures {
	defer s.close()
	f := timeSink(s, in, extractor(`^(\d+)`, 1)+"interceptors.regex.serializers.s0.name = timestamp", sink, func() bool {
		return s.agents[0].BytesWritten() >= in.bytes && rig.Size(s.out) >= in.bytes
	})
	s.check(in.tally)
	return f
}

// timeSink times an input from a tailed file into a sink, until done.
func timeSink(s *site, in input, interceptor, sink string, done func() bool) figures {
	agent := s.start(rig.Flow(s.taildir(1000)+interceptor, memory, sink))
	agent.AwaitLog("agent started")
	cpu, began := agent.CPU(), time.Now()
	s.feeder(in)()
	agent.Await("the output", done)
	events := float64(in.lines)
	return figures{events / time.Since(began).Seconds(), float64(agent.CPU()-cpu) / events, agent.PeakMiB()}
}
