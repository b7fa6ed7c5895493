//go:build interop

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// BenchmarkJava gives both contenders the same jar of plugins.
func BenchmarkJava(b *testing.B) {
	jars := flume.Classpath(b)
	classpath := jars + ":" + rig.Jar(b, jars, "bench/testdata")
	withJar := func(start func(*site)) func(*site) {
		return func(s *site) {
			s.flags = []string{"--classpath", classpath}
			start(s)
		}
	}
	const interceptor = "interceptors = i\ninterceptors.i.type = bench.HeaderInterceptor\n"
	compareAll(b, []workload{
		{"interceptor", accessLog, 5_000_000, withJar(tailThrough(interceptor, memory))},
		{"sink-100", accessLog, 5_000_000, withJar(javaSink(100))},
		{"sink-1", accessLog, 2_000_000, withJar(javaSink(1))},
	})
}

// javaSink tails into a Java sink that commits after that many events.
func javaSink(batch int) func(*site) {
	return func(s *site) {
		sink := fmt.Sprintf("type = bench.FileSink\nbatchSize = %d\nfile = %s", batch, filepath.Join(s.out, "events"))
		s.start(rig.Flow(s.taildir(1000), memory, sink))
	}
}
