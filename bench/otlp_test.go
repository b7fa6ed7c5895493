//go:build interop

package bench

import (
	"testing"

	"flume-agent/test/rig"
)

// BenchmarkOTLP is the headline's hop, over OTLP and over Avro.
func BenchmarkOTLP(b *testing.B) {
	first, in := writeInput(b, accessLog, 0, 1), writeInput(b, accessLog, 1, 1+int(*scale*5_000_000))
	run := func(start func(*site)) figures {
		s := newSite(b, false)
		defer s.close()
		start(s)
		return s.measure(first, in)
	}
	var otlpRuns, avroRuns []figures
	for range *runs {
		otlpRuns, avroRuns = append(otlpRuns, run(otlpHop)), append(avroRuns, run(hop{kind: "avro"}.start))
	}
	otlp, avro := medians(otlpRuns), medians(avroRuns)
	b.ReportMetric(0, "ns/op")
	otlp.report(b, "")
	avro.report(b, "avro-")
	b.ReportMetric(100*otlp.rate/avro.rate, "%avro")
}

func otlpHop(s *site) {
	port := rig.FreePort(s)
	s.start(rig.Flow(rig.Listen("otlp", port), memory, s.fileRoll("k1", 1000)), port)
	s.start(rig.Flow(s.taildir(1000), memory, "type = otlp\nbatchSize = 1000\nendpoint = http://"+rig.Address(port)))
}
