package otlp

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/format/otlp"
	"flume-agent/internal/testing/expect"
	testrig "flume-agent/test/rig"
)

// served is a running source.
type served struct {
	*flumetest.Rig
	t    *testing.T
	port int
	out  flumetest.Output
}

func newServed(t *testing.T, keys string) *served {
	port := testrig.FreePort(t)
	return &served{t: t, port: port, Rig: flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d\n%s", port, keys))}
}

func serve(t *testing.T, keys string) *served {
	s := newServed(t, keys)
	flumetest.Run(t, flumetest.Open(t, s.Rig, Spec), &s.out)
	return s
}

type answer struct {
	status                        int
	contentType, retryAfter, body string
}

// send takes a method and path, and headers as name, value, name, value.
func (s *served) send(target, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(target, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+testrig.Address(s.port)+path, strings.NewReader(body))
	expect.NoError(s.t, err)
	request.Close = true
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	expect.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	expect.NoError(s.t, err)
	return answer{response.StatusCode, response.Header.Get("Content-Type"), response.Header.Get("Retry-After"), string(text)}
}

func (s *served) post(encoding otlp.Encoding, body string, headers ...string) answer {
	s.t.Helper()
	return s.send("POST /v1/logs", body, append(headers, "Content-Type", string(encoding))...)
}

func (a answer) want(t *testing.T, status int, encoding otlp.Encoding, body string) {
	t.Helper()
	if a.status != status || a.contentType != string(encoding) || a.body != body {
		t.Errorf("got %d %s %q, want %d %s %q", a.status, a.contentType, a.body, status, encoding, body)
	}
}

func (a answer) wantRefusal(t *testing.T, status int, encoding otlp.Encoding, reason string) {
	t.Helper()
	if got := otlp.DecodeStatus([]byte(a.body), encoding); a.status != status || a.contentType != string(encoding) || !strings.Contains(got, reason) {
		t.Errorf("got %d %s %q, want %d %s with %q", a.status, a.contentType, a.body, status, encoding, reason)
	}
}

func inJSON(bodies ...string) string {
	var records []string
	for _, body := range bodies {
		records = append(records, `{"timeUnixNano":"7000000","body":{"stringValue":"`+body+`"}}`)
	}
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + `]}]}]}`
}

func inProtobuf(events ...flume.Event) string {
	return string(new(otlp.Encoder).Append(nil, events, time.Now()))
}

func gzipped(text string) string { return string(compress.Gzip(nil, []byte(text))) }

func TestConformance(t *testing.T) {
	s := newServed(t, "")
	flumetest.TestSource(t, s.Rig, Spec, func() []string {
		events := flumetest.Samples("k", "v")
		s.post(otlp.Protobuf, inProtobuf(events...)).want(t, 200, otlp.Protobuf, "")
		return flumetest.Bodies(events)
	})
}

func TestSuccessHasTheEncodingOfTheRequest(t *testing.T) {
	s := serve(t, "")
	s.send("POST /v1/logs?tenant=a", inJSON("a"), "Content-Type", "Application/JSON; charset=utf-8").want(t, 200, otlp.JSON, "{}")
	s.post(otlp.JSON, gzipped(inJSON("b")), "Content-Encoding", "gzip").want(t, 200, otlp.JSON, "{}")
	s.post(otlp.Protobuf, gzipped(inProtobuf(flumetest.Event("c", "timestamp", "8"))), "Content-Encoding", "gzip").want(t, 200, otlp.Protobuf, "")
	s.post(otlp.JSON, "{}").want(t, 200, otlp.JSON, "{}")
	s.post(otlp.Protobuf, "").want(t, 200, otlp.Protobuf, "")
	expect.Equal(t, flumetest.Texts(s.out.Events()), "{timestamp=7} a", "{timestamp=7} b", "{timestamp=8} c")
}

func TestRefusalsAreStatusMessages(t *testing.T) {
	s := serve(t, "maxRequestSize = 1000000\nmaxEventSize = 100000")
	for encoding, good := range map[otlp.Encoding]string{otlp.JSON: inJSON("a", "b"), otlp.Protobuf: inProtobuf(flumetest.Event("a"))} {
		s.send("POST /v1/traces", good, "Content-Type", string(encoding)).wantRefusal(t, 404, encoding, "only logs")
		s.send("PUT /v1/logs", good, "Content-Type", string(encoding)).wantRefusal(t, 405, encoding, "POST")
		s.post(encoding, good[:len(good)-1]).wantRefusal(t, 400, encoding, "invalid")
		s.post(encoding, good, "Content-Encoding", "br").wantRefusal(t, 415, encoding, "gzip")
		s.post(encoding, gzipped(strings.Repeat(" ", 1000001)), "Content-Encoding", "gzip").wantRefusal(t, 413, encoding, "maxRequestSize")
	}
	s.post("text/plain", "a").wantRefusal(t, 415, otlp.Protobuf, "Content-Type")
	s.post(otlp.JSON, inJSON(strings.Repeat("x", 100001))).wantRefusal(t, 413, otlp.JSON, "maxEventSize")
	empties := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Repeat("{},", 300_000) + `{}]}]}]}`
	s.post(otlp.JSON, gzipped(empties), "Content-Encoding", "gzip").wantRefusal(t, 413, otlp.JSON, "send fewer")
	expect.Equal(t, flumetest.Texts(s.out.Events()))
	expect.Equal(t, s.Losses())
}

func TestLogin(t *testing.T) {
	s := serve(t, "token = sesame")
	s.post(otlp.JSON, inJSON("a"), "Authorization", "Bearer barley").wantRefusal(t, 401, otlp.JSON, "")
	s.post(otlp.JSON, inJSON("b"), "Authorization", "Bearer sesame").want(t, 200, otlp.JSON, "{}")
	expect.Equal(t, flumetest.Bodies(s.out.Events()), "b")
}

func TestALargeRecordIsLostOnceAndAlone(t *testing.T) {
	s := serve(t, "maxEventSize = 100")
	request := inJSON("a", strings.Repeat("x", 100), "b")
	s.out.Full.Store(true)
	full := s.post(otlp.JSON, request)
	full.wantRefusal(t, 503, otlp.JSON, "full")
	expect.Equal(t, []string{full.retryAfter}, "1")
	expect.Equal(t, s.Losses())

	s.out.Full.Store(false)
	s.post(otlp.JSON, request).want(t, 200, otlp.JSON, `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"too large: maxEventSize is 100 bytes"}}`)
	expect.Equal(t, flumetest.Bodies(s.out.Events()), "a", "b")
	expect.Equal(t, s.Losses(), flume.Loss{Reason: flume.TooLarge, Events: 1})
}

func TestASampleIsRequestsInJSON(t *testing.T) {
	frame := func(text string) (bodies []string, err error) {
		path := filepath.Join(t.TempDir(), "sample")
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		framer := flumetest.Build(t, flumetest.NewRig(t, "maxEventSize = 100"), *Spec.Framing)
		err = framer(t.Context(), flume.Sample{File: path}, func(batch *flume.Batch) error {
			bodies = append(bodies, flumetest.Bodies(batch.Events)...)
			return nil
		})
		return bodies, err
	}
	bodies, err := frame("\ufeff" + inJSON("a", strings.Repeat("x", 100)) + "\r\n" + strings.ReplaceAll(inJSON("b", "c"), "[", "[\n"))
	expect.NoError(t, err)
	expect.Equal(t, bodies, "a", "b", "c")
	if _, err := frame(inJSON("a") + "\na plain line\n"); err == nil || !strings.Contains(err.Error(), "request 2 is not JSON") {
		t.Errorf("got %v", err)
	}
}

func TestASlowRequestIsToBeSentAgain(t *testing.T) {
	s := serve(t, "requestTimeout = 200")
	conn, err := net.Dial("tcp", testrig.Address(s.port))
	expect.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "POST /v1/logs HTTP/1.1\nHost: agent\nContent-Type: application/json\nContent-Length: 9\n\n{")
	expect.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	expect.NoError(t, err)
	defer response.Body.Close()
	expect.Equal(t, []string{response.Status, response.Header.Get("Retry-After")}, "503 Service Unavailable", "1")
}

func TestJSONOfAnotherKindIsTakenWithAWarning(t *testing.T) {
	s := serve(t, "")
	var warned []bool
	for _, request := range []string{"{ }\n", `{"message": "paid"}`} {
		s.post(otlp.JSON, request).want(t, http.StatusOK, otlp.JSON, "{}")
		warned = append(warned, s.Logs.FilterMessage(errNoRecords.Error()).Len() > 0)
	}
	expect.Equal(t, warned, false, true)
}
