package http

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

// backEnd answers each request with the first status that its body holds, or else 200.
type backEnd struct {
	mu     sync.Mutex
	bodies []string
	last   *http.Request
}

func (b *backEnd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var from io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		from, _ = gzip.NewReader(from)
	}
	body, _ := io.ReadAll(from)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bodies, b.last = append(b.bodies, string(body)), r
	if status, err := strconv.Atoi(regexp.MustCompile(`[2-5]\d\d`).FindString(string(body))); err == nil {
		w.WriteHeader(status)
	}
}

func (b *backEnd) seen() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.bodies)
}

func newBackEnd(t *testing.T, keys string) (*backEnd, *flumetest.Rig) {
	b := &backEnd{}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	rig := flumetest.NewRig(t, "endpoint = "+server.URL+"\n"+keys)
	rig.Config.Sub("deadLetterChannel").Value() // The agent reads it.
	return b, rig
}

func writeAll(t *testing.T, rig *flumetest.Rig, bodies ...string) (verdicts []string) {
	var events []flume.Event
	for _, body := range bodies {
		events = append(events, flumetest.Event(body))
	}
	return flumetest.Verdicts(t, flumetest.Open(t, rig, Spec).Write(t.Context(), events))
}

func TestLayouts(t *testing.T) {
	bodies := []string{"a", "", "two\nlines", "{\r\n \"k\": \"x\\ny\"\n}", "ended\r\n", "\xff", "1,2", "\ufeff12"}
	for format, want := range map[string]struct{ request, verdict string }{
		"lines":      {"a\n{\"k\":\"x\\ny\"}\nended\n\xff\n1,2\n\ufeff12\n", "2 rejected"},
		"JSON_ARRAY": {`["a","two\nlines",` + bodies[3] + `,"ended\u000d\n","1,2",12]`, "5 rejected"},
	} {
		b, rig := newBackEnd(t, "format = "+format)
		expect.Equal(t, writeAll(t, rig, bodies...), want.verdict)
		expect.Equal(t, b.seen(), want.request)
		expect.Equal(t, []float64{rig.Metrics.Value("EventDrainSuccessCount"), rig.Metrics.Value("EventDropCount")}, 6, 1)
	}
}

// FuzzLayouts checks that two bodies are never more or fewer than two records.
func FuzzLayouts(f *testing.F) {
	f.Add([]byte("[1,\n2]\n"))
	f.Add([]byte(`1],[2`))
	f.Fuzz(func(t *testing.T, body []byte) {
		twice := func(l layout) []byte {
			if record, err := l.record(body); err == nil && len(record) > 0 {
				return l.join(nil, []flume.Event{{Body: record}, {Body: record}})
			}
			return nil
		}
		if text := twice(lines{}); text != nil && bytes.Count(text, []byte("\n")) != 2 {
			t.Errorf("lines: %q", text)
		}
		var elements []json.RawMessage
		if text := twice(jsonArray{}); text != nil && (json.Unmarshal(text, &elements) != nil || len(elements) != 2) {
			t.Errorf("json_array: %q", text)
		}
	})
}

func TestRulesForBatches(t *testing.T) {
	again := []string{"1 retry", "2 retry", "3 retry"}
	for _, c := range []struct {
		keys, status     string
		verdicts         []string
		counted, dropped float64
	}{
		{"", "202", nil, 3, 1},
		{"", "503", again, 0, 1},
		{"", "400", []string{"2 rejected"}, 2, 1},
		{"", "413", []string{"2 rejected"}, 2, 1},
		{"rollback.4XX = true", "400", again, 0, 1},
		{"rollback.4XX = false", "409", nil, 2, 2},
		{"rollback.4XX = false\nincrementMetrics.4XX = true", "409", nil, 3, 2},
		{"rollback.4XX = false\ndeadLetterChannel = c2", "409", []string{"2 rejected"}, 2, 1},
		{"rollback.4XX = false", "401", again, 0, 1},
		{"rollback.4XX = false", "429", again, 0, 1},
		{"defaultRollback = false", "302", again, 0, 1},
		{"rollback.202 = true", "202", again, 0, 1},
		{"defaultIncrementMetrics = false", "200", nil, 0, 1},
	} {
		t.Run(c.keys+" "+c.status, func(t *testing.T) {
			_, rig := newBackEnd(t, "format = lines\n"+c.keys)
			expect.Equal(t, writeAll(t, rig, "", "a", c.status, "b"), c.verdicts...)
			expect.Equal(t, []float64{rig.Metrics.Value("EventDrainSuccessCount"), rig.Metrics.Value("EventDropCount")}, c.counted, c.dropped)
		})
	}
}

func TestHeadersAndCompression(t *testing.T) {
	const keys = "compression = gzip\nheaders.x-tenant = shop\nheaders.Host = logs.example\n"
	for more, want := range map[string]string{
		"":                    "text/plain text/plain a",
		"format = lines":      "application/x-ndjson */* a\n",
		"format = json_array": `application/json */* ["a"]`,
		"format = lines\ncontentTypeHeader = text/csv\nheaders.accept = text/html": "text/csv text/html a\n",
	} {
		b, rig := newBackEnd(t, keys+more)
		expect.Equal(t, writeAll(t, rig, "a"))
		body, h := b.seen()[0], b.last.Header
		expect.Equal(t, []string{fmt.Sprint(h.Get("Content-Type"), " ", h.Get("Accept"), " ", body)}, want)
		expect.Equal(t, []string{h.Get("Content-Encoding"), h.Get("X-Tenant"), b.last.Host}, "gzip", "shop", "logs.example")
	}
}

func TestTLSKeys(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	trusting, identified := authority.TruststoreKeys()+"\n", authority.Issue("agent").KeystoreKeys()+"\n"
	for name, c := range map[string]struct {
		host, keys string
		verdicts   []string
	}{
		"mutual":            {"127.0.0.1", trusting + identified, nil},
		"in batches":        {"127.0.0.1", trusting + identified + "format = lines", nil},
		"no certificate":    {"127.0.0.1", trusting, []string{"0 retry"}},
		"unknown authority": {"127.0.0.1", identified, []string{"0 retry"}},
		"another host":      {"other.example", trusting + identified, []string{"0 retry"}},
		"any host":          {"other.example", trusting + identified + "verify-hostname = false", nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(&backEnd{})
			server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue(c.host).TLS()}, ClientAuth: tls.RequireAnyClientCert}
			server.StartTLS()
			t.Cleanup(server.Close)
			expect.Equal(t, writeAll(t, flumetest.NewRig(t, "endpoint = "+server.URL+"\n"+c.keys), "a"), c.verdicts...)
		})
	}
}

func TestBatchesConform(t *testing.T) {
	b, rig := newBackEnd(t, "format = lines\nbatchSize = 3\ncompression = gzip")
	events := []flume.Event{flumetest.Event("a"), flumetest.Event("b\nc"), flumetest.Event("\x00\xff"), flumetest.Event("北京")}
	flumetest.TestSink(t, rig, Spec, events, func() (delivered []flume.Event) {
		for line := range strings.Lines(strings.Join(b.seen(), "")) {
			delivered = append(delivered, flumetest.Event(strings.TrimSuffix(line, "\n")))
		}
		return delivered
	})
}
