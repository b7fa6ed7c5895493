package http

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type server struct {
	*flumetest.Output
	t    *testing.T
	rig  *flumetest.Rig
	port int
	stop func()
}

func start(t *testing.T, keys string) server {
	s := server{Output: &flumetest.Output{}, t: t, port: rig.FreePort(t)}
	s.rig = flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d\n%s", s.port, keys))
	source := flumetest.Open(t, s.rig, Spec(nil))
	s.stop = flumetest.Run(t, source, s.Output)
	return s
}

// send writes the start of a request, given as "METHOD PATH" and any header lines, that declares a body of that length.
func (s server) send(head string, length int, body string) net.Conn {
	conn, err := net.Dial("tcp", rig.Address(s.port))
	rig.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	line, headers, _ := strings.Cut(head+"\n", "\n")
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\nHost: agent\nContent-Length: %d\n%s\n%s", line, length, headers, body)
	rig.Must(s.t, err)
	return conn
}

func (s server) status(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	rig.Must(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (s server) ask(head, body string) int { return s.status(s.send(head, len(body), body)) }

func gzipped(text string) string { return string(compress.Gzip(nil, []byte(text))) }

func TestRequests(t *testing.T) {
	const (
		one    = `[{"headers": {"a": "1"}, "body": "é"}]`
		packed = "POST /\nContent-Encoding: gzip"
		lines  = "handler = lines\n"
		blob   = "handler = org.apache.flume.source.http.BLOBHandler\n"
	)
	for name, c := range map[string]struct {
		keys, head, body string
		status           int
		events           []string
	}{
		"json":              {"", "POST /any/path", one, 200, []string{"{a=1} é"}},
		"get":               {"", "GET /", one, 200, []string{"{a=1} é"}},
		"byte order mark":   {"", "POST /", "\ufeff" + one + "\r\n", 200, []string{"{a=1} é"}},
		"no events":         {"", "POST /", "[]", 200, nil},
		"gzip":              {"", packed, gzipped(one), 200, []string{"{a=1} é"}},
		"utf-16":            {"", "POST /\nContent-Type: application/json; charset=UTF-16", "\xff\xfe[\x00{\x00b\x00o\x00d\x00y\x00:\x00\xe9\x00}\x00]\x00", 200, []string{"{} \xfe\xff\x00\xe9"}},
		"another charset":   {"", "POST /\nContent-Type: text/plain; charset=GBK", one, 400, nil},
		"all or none":       {"", "POST /", `[{"body": "x"}, {"body": `, 400, nil},
		"cut gzip":          {"", packed, gzipped(one)[:30], 400, nil},
		"another encoding":  {"", "POST /\nContent-Encoding: br", one, 415, nil},
		"another method":    {"", "TRACE /", "", 405, nil},
		"at the limit":      {fmt.Sprint("maxRequestSize = ", len(one)), "POST /", one, 200, []string{"{a=1} é"}},
		"large unpacked":    {"maxRequestSize = 5000", packed, gzipped(one + strings.Repeat(" ", 5000)), 413, nil},
		"large event":       {"maxEventSize = 3", "POST /", one, 413, nil},
		"lines":             {lines, "POST /?a=1", "\ufeffa\r\n\n\r\n \n{\"b\": \"\xff\"}\nc\rd", 200, []string{"{} a", "{}  ", "{} {\"b\": \"\xff\"}", "{} c\rd"}},
		"no lines":          {lines, "POST /", "", 200, nil},
		"gzipped lines":     {lines, packed, gzipped("a\nb") + gzipped("c\n"), 200, []string{"{} a", "{} bc"}},
		"latin-1 lines":     {lines, "POST /\nContent-Type: text/plain; charset=ISO-8859-1", "\xe9\n", 200, []string{"{} é"}},
		"utf-16 lines":      {lines, "POST /", "\xff\xfe\x0a\x4e\r\x00\n\x00b\x00", 200, []string{"{} 上", "{} b"}},
		"utf-32 lines":      {lines, "POST /", "\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00", 200, []string{"{} a"}},
		"more than ascii":   {lines, "POST /\nContent-Type: text/plain; charset=us-ascii", "é", 200, []string{"{} é"}},
		"unknown charset":   {lines, "POST /\nContent-Type: text/plain; charset=runes", "a", 400, nil},
		"longest line":      {lines + "maxEventSize = 3", "POST /", "abc\r\n", 200, []string{"{} abc"}},
		"long line":         {lines + "maxEventSize = 3", "POST /", "abc\nabcd\n", 413, nil},
		"many lines":        {lines + "maxRequestSize = 100000", "POST /", strings.Repeat("a\n", 50000), 413, nil},
		"blob":              {blob, "POST /?b=x+y;z&a=1&a=2\nContent-Type: image/png", "\x00\xff", 200, []string{"{a=1, b=x y;z} \x00\xff"}},
		"blob with type":    {"handler = blob", "POST /\nContent-Type: image/png", "x", 200, []string{"{Content-Type=image/png} x"}},
		"blob lacks a name": {blob + "handler.mandatoryParameters = a, b", "POST /?a=1", "x", 400, nil},
		"large blob":        {blob + "handler.maxBlobLength = 3", "POST /", "abcd", 413, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.keys)
			expect.Equal(t, []int{s.ask(c.head, c.body)}, c.status)
			expect.Equal(t, flumetest.Texts(s.Events()), c.events...)
		})
	}
}

func TestAFullChannel(t *testing.T) {
	s := start(t, "")
	s.Full.Store(true)
	expect.Equal(t, []int{s.ask("POST /", "[{}]")}, 503)
}

func TestALargeRequestIsRefusedBeforeItIsSent(t *testing.T) {
	s := start(t, "")
	expect.Equal(t, []int{s.status(s.send("POST /", 1<<30, ""))}, 413)
}

func TestAHalfSentRequestTimesOut(t *testing.T) {
	s := start(t, "requestTimeout = 500")
	answer, err := io.ReadAll(s.send("POST /", 10, "[{"))
	// On a busy machine the time can run out within the headers, which gets no answer.
	if err == nil && len(answer) > 0 && !bytes.HasPrefix(answer, []byte("HTTP/1.1 408")) {
		t.Fatalf("got %q", answer)
	}
}

func TestStalledUploadsDelayNoOther(t *testing.T) {
	text := strings.Repeat("x", 100_000)
	for name, upload := range map[string]struct{ head, body string }{
		"plain":   {"POST /", text},
		"gzip":    {"POST /\nContent-Encoding: gzip", strings.Repeat(gzipped(text), 2)},
		"chunked": {"POST /\nTransfer-Encoding: chunked", "fffff\r\n" + text},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, "handler = blob\nrequestBudget = 1\nrequestTimeout = 3600000")
			stalled := s.send(upload.head, len(text)+1, upload.body)
			evicted := func() bool { return s.rig.Metrics.Value("EventReadFail") > 0 }
			expect.Eventually(t, "an eviction", func() bool { return s.ask("POST /", "healthy") == 200 && evicted() })
			expect.Equal(t, []int{s.status(stalled)}, 408)
		})
	}
}

func TestABodyOfAnySizeArrivesWhole(t *testing.T) {
	s := start(t, "handler = blob")
	const firstPiece, largestPiece = 16 << 10, 256 << 10
	var want []string
	for _, size := range []int{0, 1, firstPiece, firstPiece + 1, 2 * firstPiece, 3*largestPiece + 7} {
		body := strings.Repeat("0123456", size)[:size]
		expect.Equal(t, []int{s.ask("POST /", body), s.ask("POST /\nContent-Encoding: gzip", gzipped(body))}, 200, 200)
		want = append(want, body, body)
	}
	expect.Equal(t, flumetest.Bodies(s.Events()), want...)
}

type panicking struct{ flume.Output }

func (panicking) Offer(context.Context, *flume.Batch, flume.Call) error { panic("boom") }

func TestAPanicIsReportedAndAnswered(t *testing.T) {
	s, crashes := server{t: t, port: rig.FreePort(t)}, make(chan error, 1)
	s.rig = flumetest.NewRig(t, fmt.Sprintf("bind = 127.0.0.1\nport = %d", s.port))
	s.rig.Crash = func(err error) { crashes <- err }
	flumetest.Run(t, flumetest.Open(t, s.rig, Spec(nil)), panicking{})
	expect.Equal(t, []int{s.ask("POST /", "[{}]")}, 503)
	expect.Equal(t, []string{(<-crashes).Error()}, "panic: boom")
}

func TestAStopFinishesTheRequestUnderWay(t *testing.T) {
	s := start(t, "handler = blob")
	conn := s.send("POST /\nExpect: 100-continue", 4, "")
	expect.Equal(t, []int{s.status(conn)}, 100)
	go func() {
		for rig.Listening(s.port) {
			continue
		}
		_, _ = io.WriteString(conn, "late")
	}()
	s.stop()
	expect.Equal(t, []int{s.status(conn)}, 200)
	expect.Equal(t, flumetest.Bodies(s.Events()), "late")
}

func TestDiagnostics(t *testing.T) {
	for keys, want := range map[string]string{
		"handler = jsn": "the handlers are json, lines, blob and Java classes",
		"SslContextFactory.needClientAuth = true": "require-client-cert",
		"enableSSL = true":                        "keystore: is required",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, "port = 1\n"+keys), Spec(nil)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
	flumetest.Build(t, flumetest.NewRig(t, "port = 1\nHttpConfiguration.sendServerVersion = false\nQueuedThreadPool.maxThreads = 9"), Spec(nil))
}
