//go:build interop

package bench

import (
	"fmt"
	"strings"
	"testing"

	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/test/rig"
)

// BenchmarkParse turns an access log into JSON by the parse interceptor's own format, and by a regex that gives the same bytes.
func BenchmarkParse(b *testing.B) {
	first, in := parsedInput(b, 0, 1), parsedInput(b, 1, 1+int(*scale*3_000_000))
	run := func(keys string) figures {
		s := newSite(b, false)
		defer s.close()
		tailThrough("interceptors = p\n"+rig.Keys("interceptors.p", "type = parse\n"+keys), memory)(s)
		return s.measure(first, in)
	}
	var accessRuns, regexRuns []figures
	for range *runs {
		accessRuns, regexRuns = append(accessRuns, run("format = access")), append(regexRuns, run(regextest.AccessKeys()))
	}
	access, regex := medians(accessRuns), medians(regexRuns)
	b.ReportMetric(0, "ns/op")
	access.report(b, "")
	regex.report(b, "regex-")
	b.ReportMetric(access.rate/regex.rate, "times-regex")
}

// parsedInput returns an access log, with the tally of the JSON that it must become.
func parsedInput(b *testing.B, first, end int) input {
	in := input{path: writeInput(b, accessLog, first, end).path}
	var line, object []byte
	for n := first; n < end; n++ {
		line = accessLog(line[:0], n)
		quoted := strings.Split(string(line), `"`)
		head, request, numbers := strings.Fields(quoted[0]), strings.Fields(quoted[1]), strings.Fields(quoted[2])
		object = fmt.Appendf(object[:0], `{"client":"%s","ident":null,"user":null,"time":"%s","method":"%s","path":"%s","protocol":"%s",`+
			`"status":%s,"bytes":%s,"referrer":"%s","agent":"%s"}`,
			head[0], strings.Trim(head[3]+" "+head[4], "[]"), request[0], request[1], request[2], numbers[0], numbers[1], quoted[3], quoted[5])
		in.add(object)
	}
	return in
}
