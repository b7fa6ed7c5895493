//go:build interop

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"flume-agent/test/interop/duckdb"
	"flume-agent/test/rig"
)

// requestLine is a JSON line of about 200 bytes. It starts with its bucket, and has two fields that no column takes.
func requestLine(buckets int) shape {
	return func(dst []byte, n int) []byte {
		return fmt.Appendf(dst, `{"shop":"%02d","at":%d,"level":"info","client":"192.0.2.%d","path":"/item/%x","status":%d,"took":%d.%03d,`+
			`"cached":%t,"agent":"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0"}`,
			n%buckets, firstRequest+n, n/7%251, uint32(n)*2654435761, 200+n%19/18*204, n%11, n*7919%1000, n%3 == 0)
	}
}

const firstRequest = 1707436800000

// BenchmarkParquet writes JSON lines into six columns on file://, beside file_roll behind the same source.
// The clock stops when the last Parquet file is finished.
func BenchmarkParquet(b *testing.B) {
	lines := int(*scale*50_000) * 100
	for _, c := range []struct {
		name           string
		buckets, files int
	}{{"1", 1, 10}, {"100-mixed", 100, 100}} {
		b.Run(c.name, func(b *testing.B) {
			in := writeInput(b, requestLine(c.buckets), 0, lines)
			var interceptor string
			if c.buckets > 1 {
				interceptor = extractor(`^\{"shop":"(\d+)`, 1)
			}
			var rolled, converted []figures
			for range *runs {
				s := newSite(b, false)
				rolled = append(rolled, timeSink(s, in, interceptor, s.fileRoll("k1", 1000), func() bool { return rig.Size(s.out) >= in.bytes }))
				s.check(in.tally)
				s.close()

				s = newSite(b, false)
				converted = append(converted, timeSink(s, in, interceptor, parquetSink(s, c.buckets, lines/c.files), func() bool {
					finished, _ := filepath.Glob(s.out + "/*.parquet")
					return len(finished) >= c.files
				}))
				duckdb.Expect(b, fmt.Sprintf(`SELECT count(*), count(DISTINCT "at"), epoch_ms(max("at")) FROM '%s/*.parquet'`, s.out),
					fmt.Sprintf("%d|%[1]d|%d", lines, firstRequest+lines-1))
				s.close()
			}
			medians(converted).report(b, "")
			b.ReportMetric(medians(rolled).rate, "file_roll-events/s")
			b.ReportMetric(100*medians(converted).rate/medians(rolled).rate, "%file_roll")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// parquetSink puts all its buckets in one folder, which is cheap to watch.
func parquetSink(s *site, buckets, rowsEach int) string {
	prefix := "all"
	if buckets > 1 {
		prefix = "shop%{h0}"
	}
	return "type = hdfs\nparquet.columns = at:timestamp client:string path:string status:long took:double cached:boolean\n" +
		rig.Keys("hdfs", fmt.Sprintf(`path = file://%s
			filePrefix = %s
			fileType = Parquet
			batchSize = 1000
			rollInterval = 0
			rollSize = 0
			rollCount = %d`, s.out, prefix, rowsEach))
}
