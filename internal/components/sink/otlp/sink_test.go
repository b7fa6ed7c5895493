package otlp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/otlp"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/testing/expect"
)

// server keeps the events of the requests that it answers with 200.
type server struct {
	*httptest.Server

	mu      sync.Mutex
	targets []string
	events  []flume.Event
}

// answerer returns the status and body for a request with those bodies, and may set headers.
type answerer func(bodies []string, header http.Header) (status int, body []byte)

func accept([]string, http.Header) (int, []byte) { return http.StatusOK, nil }

func refuse(status int) answerer {
	return func([]string, http.Header) (int, []byte) {
		return status, otlp.EncodeStatus("not today", otlp.Protobuf)
	}
}

func newServer(t *testing.T, answer answerer) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		batch, limits := flume.NewBatch(0), otlp.Limits{Allowance: 1 << 20, Charge: func(int) error { return nil }}
		if err := otlp.Decode(batch, request, otlp.Protobuf, limits, time.Now()); err != nil || r.Header.Get("Content-Type") != string(otlp.Protobuf) {
			t.Errorf("a request of type %q: %v", r.Header.Get("Content-Type"), err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("Content-Type", string(otlp.Protobuf))
		status, body := answer(flumetest.Bodies(batch.Events), w.Header())
		if s.targets = append(s.targets, r.RequestURI); status == http.StatusOK {
			s.events = append(s.events, batch.Events...)
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) delivered() []flume.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

func (s *server) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.targets)
}

// open returns a way to write bodies to a sink whose endpoint is the server's URL and then rest, which may have further keys.
func (s *server) open(t *testing.T, rest string) (rig *flumetest.Rig, write func(bodies ...string) error) {
	rig = flumetest.NewRig(t, "endpoint = "+s.URL+rest)
	sink := flumetest.Open(t, rig, Spec)
	return rig, func(bodies ...string) error {
		var events []flume.Event
		for _, body := range bodies {
			events = append(events, flumetest.Event(body))
		}
		return sink.Write(t.Context(), events)
	}
}

func TestConformance(t *testing.T) {
	s := newServer(t, accept)
	events := flumetest.Samples("timestamp", "1798192800123", "resource.service.name", "cart")
	flumetest.TestSink(t, flumetest.NewRig(t, "endpoint = "+s.URL), Spec, events, s.delivered)
}

func TestThePathIsAddedOnlyWhereThereIsNone(t *testing.T) {
	for rest, want := range map[string]string{"": "/v1/logs", "/": "/v1/logs", "?key=a": "/v1/logs?key=a", "/otlp/logs": "/otlp/logs"} {
		s := newServer(t, accept)
		_, write := s.open(t, rest)
		expect.NoError(t, write("a"))
		expect.Equal(t, s.requests(), want)
	}
}

func TestWhatAStatusMeans(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		verdict  string
		requests int
		hasWords bool
	}{
		{[]int{429, 502, 503, 504}, "retry", 1, true},
		{[]int{307, 401, 403, 404, 407}, "retry", 1, false},
		{[]int{405, 409, 415, 500, 501}, "rejected", 2, true},
		{[]int{400, 413}, "rejected", 3, true},
	} {
		for _, status := range c.statuses {
			t.Run(fmt.Sprint(status), func(t *testing.T) {
				s := newServer(t, refuse(status))
				rig, write := s.open(t, "\nbatchSize = 2")
				err := write("a", "b", "c")
				expect.Equal(t, flumetest.Verdicts(t, err), "0 "+c.verdict, "1 "+c.verdict, "2 "+c.verdict)
				// How many more than 2 requests the halving takes is the poster's affair.
				expect.Equal(t, []int{min(len(s.requests()), 3), int(metrics.SinkOf(rig.Metrics).DrainSuccess.Load())}, c.requests, 0)
				expect.Equal(t, rig.Losses())
				if !strings.Contains(err.Error(), fmt.Sprint("answered ", status)) || strings.Contains(err.Error(), "not today") != c.hasWords {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}

func TestOnlyTheEventsAtFaultAreRejected(t *testing.T) {
	s := newServer(t, func(bodies []string, _ http.Header) (int, []byte) {
		switch {
		case slices.Contains(bodies, "bad"):
			return http.StatusBadRequest, nil
		case slices.Contains(bodies, "crash"):
			return http.StatusInternalServerError, nil
		}
		return http.StatusOK, nil
	})
	_, write := s.open(t, "\nbatchSize = 2")
	expect.Equal(t, flumetest.Verdicts(t, write("a", "b", "crash", "c", "d", "bad", "e")), "2 rejected", "3 rejected", "5 rejected")
	expect.NoError(t, write("f"))
	expect.Equal(t, flumetest.Bodies(s.delivered()), "a", "b", "d", "e", "f")
}

func TestNothingIsSentBeforeRetryAfter(t *testing.T) {
	s := newServer(t, func(_ []string, header http.Header) (int, []byte) {
		header.Set("Retry-After", "100")
		return http.StatusTooManyRequests, nil
	})
	_, write := s.open(t, "")
	for range 2 {
		expect.Equal(t, flumetest.Verdicts(t, write("a")), "0 retry")
	}
	expect.Equal(t, s.requests(), "/v1/logs")
}

func TestASuccessIsNeverSentAgain(t *testing.T) {
	for _, c := range []struct {
		contentType otlp.Encoding
		body        []byte
		lost        int64
		logged      string
	}{
		{otlp.Protobuf, otlp.Response{Rejected: 2, Reason: "too old"}.Encode(otlp.Protobuf), 2, "too old"},
		{otlp.Protobuf, otlp.Response{Rejected: 99, Reason: strings.Repeat("long", 50_000)}.Encode(otlp.Protobuf), 3, "longlong"},
		{otlp.Protobuf, otlp.Response{Rejected: -1, Reason: "use less"}.Encode(otlp.Protobuf), 0, "use less"},
		{otlp.JSON, []byte(`{"partialSuccess":{"rejectedLogRecords":1,"errorMessage":"no"}}`), 1, "no"},
		{otlp.JSON, []byte(`{"partialSuccess":{}}`), 0, ""},
		{"text/html", []byte("<html>"), 0, "check the endpoint"},
	} {
		s := newServer(t, func(_ []string, header http.Header) (int, []byte) {
			header.Set("Content-Type", string(c.contentType))
			return http.StatusOK, c.body
		})
		rig, write := s.open(t, "")
		expect.NoError(t, write("a", "b", "c"))
		var want []flume.Loss
		if c.lost > 0 {
			want = append(want, flume.Loss{Reason: flume.Refused, Events: c.lost})
		}
		expect.Equal(t, rig.Losses(), want...)
		expect.Equal(t, []int64{metrics.SinkOf(rig.Metrics).DrainSuccess.Load()}, 3-c.lost)
		var lines []string
		for _, entry := range rig.Logs.All() {
			lines = append(lines, fmt.Sprint(entry.Message, entry.ContextMap()))
		}
		if log := strings.Join(lines, "\n"); !strings.Contains(log, c.logged) || (log == "") != (c.logged == "") || len(log) > 1000 {
			t.Errorf("the log is %.2000q, want %q", log, c.logged)
		}
	}
}

func TestAServersWordsAreShownWithoutTheLogin(t *testing.T) {
	for _, status := range []int{400, 500, 503} {
		s := newServer(t, func([]string, http.Header) (int, []byte) {
			return status, otlp.EncodeStatus("tenant 1 has no hush-a, hush-b, hush-c or hush-d", otlp.Protobuf)
		})
		_, write := s.open(t, "/hush-a?key=hush-b\nheaders.Authorization = Bearer hush-c\nheaders.X-Key = hush-d\nheaders.X-Tenant = 1")
		if got := fmt.Sprint(write("a")); strings.Contains(got, "hush") || !strings.Contains(got, "tenant 1 has no") {
			t.Errorf("%d: got %s", status, got)
		}
	}
}
