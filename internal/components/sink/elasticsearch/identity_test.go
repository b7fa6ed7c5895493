package elasticsearch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// fixedQueue gives every Write the same identities.
type fixedQueue struct {
	flume.Queue
	ranges flume.Ranges
}

func (q fixedQueue) Ranges() flume.Ranges { return q.ranges }

func serveOnce(t *testing.T, keys string, ranges flume.Ranges, reply func(http.ResponseWriter, string)) (flume.Sink, *cluster, *flumetest.Rig) {
	c := &cluster{reply: reply}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	rig := flumetest.NewRig(t, "index = docs\nendpoint = "+server.URL+"\n"+keys)
	rig.Durable, rig.Queue = true, fixedQueue{ranges: ranges}
	return flumetest.Open(t, rig, Spec), c, rig
}

func actions(body string) []string {
	return regexp.MustCompile(`(?m)^.*"_index".*$`).FindAllString(body, -1)
}

func TestOwnIDs(t *testing.T) {
	const bare, named = `{"create":{"_index":"docs"}}`, `{"index":{"_index":"docs","_id":"mine"}}`
	with := func(id string) string { return `{"create":{"_index":"docs","_id":"` + id + `"}}` }
	ranges := flume.Ranges{{Series: 0xfbff, From: 254, To: 257}, {Series: 1, From: 0, To: 1}}
	for _, c := range []struct {
		keys   string
		ranges flume.Ranges
		want   []string
	}{
		{"exactlyOnce = true", ranges, []string{with("AAAAAAAA-_8AAAAAAAAA_g"), named, with("AAAAAAAA-_8AAAAAAAABAA"), with("AAAAAAAAAAEAAAAAAAAAAA")}},
		{"exactlyOnce = true", ranges[:1], []string{bare, named, bare, bare}},
		{"", ranges, []string{bare, named, bare, bare}},
	} {
		s, server, _ := serveOnce(t, c.keys, c.ranges, acceptAll)
		line := flumetest.Event("the same")
		_ = wantFates(t, s, "dddd", line, flumetest.Event("", "docid", "mine"), line, line)
		expect.Equal(t, actions(server.bodies[0]), c.want...)
	}
}

func conflict(id string) string {
	return fmt.Sprintf(`{"create":{"_index":"docs","_id":%q,"status":409,"error":{"type":"version_conflict_engine_exception"}}}`, id)
}

func TestOnlyAConflictOnAnOwnIDIsARepeat(t *testing.T) {
	s, _, rig := serveOnce(t, "exactlyOnce = true", flume.Ranges{{Series: 1, To: 2}}, answer(conflict("AAAAAAAAAAEAAAAAAAAAAA"), conflict("a pipeline's")))
	_ = wantFates(t, s, "dX", flumetest.Event("a"), flumetest.Event("b"))
	expect.Equal(t, []float64{rig.Metrics.Value("EventRepeatDropCount")}, 1)
}

func TestAnEventKeepsItsIDWhenItGetsATime(t *testing.T) {
	s, server, _ := serveOnce(t, "exactlyOnce = true", flume.Ranges{{Series: 1, To: 1}}, func(w http.ResponseWriter, body string) {
		if strings.Contains(body, timestampField) {
			acceptAll(w, body)
		} else {
			answer(failure(400, "mapper_parsing_exception", "failed to parse", "data stream timestamp field [@timestamp] is missing"))(w, body)
		}
	})
	_ = wantFates(t, s, "d", flumetest.Event("a"))
	expect.Equal(t, actions(server.bodies[1]), actions(server.bodies[0])...)
}

func TestWhereThePromiseStops(t *testing.T) {
	for keys, want := range map[string]bool{
		"":                                    false,
		"exactlyOnce = true\nindex = logs-%Y": true,
		"exactlyOnce = true\nindex = logs-%{host}\nuseLocalTimeStamp = true": true,
		"exactlyOnce = true\nindex = logs-%Y\nuseLocalTimeStamp = true":      false,
	} {
		if _, _, rig := serveOnce(t, keys, nil, acceptAll); rig.Guarantee.ExactlyOnce != want || rig.Guarantee.Note == "" {
			t.Errorf("%s\ngave %+v", keys, rig.Guarantee)
		}
	}
}

func TestSinksOfOneChannelNeedTheSameClusterAndIndex(t *testing.T) {
	destination := func(keys string) string {
		rig := flumetest.NewRig(t, "exactlyOnce = true\nindex = a\nendpoint = http://127.0.0.1:1\n"+keys)
		flumetest.Build(t, rig, Spec)
		return rig.Guarantee.Destination
	}
	for keys, want := range map[string]bool{"batchSize = 5": true, "index = b": false, "endpoint = http://127.0.0.1:2": false} {
		if got := destination(keys) == destination(""); got != want {
			t.Errorf("%s: got %v, want %v", keys, got, want)
		}
	}
}

func TestExactlyOnceWarnsWithoutAFileChannel(t *testing.T) {
	const keys = "index = docs\nendpoint = http://127.0.0.1:1\nexactlyOnce = true"
	if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Spec); !strings.Contains(got, "warning: x.exactlyOnce: has no effect") {
		t.Errorf("behind a memory channel, got %q", got)
	}
	kafka := flumetest.NewRig(t, keys)
	kafka.Durable = true
	flumetest.Open(t, kafka, Spec)
	expect.Equal(t, []int{kafka.Logs.FilterMessageSnippet("exactlyOnce has no effect").Len()}, 1)
}
