package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve answers each request with the status that its body names.
func serve(t *testing.T) (endpoint string, seen func() []string) {
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, fmt.Sprint(r.Method, " ", r.URL, " ", r.Header["Content-Type"], r.Header["Accept"], " ", string(body)))
		status, _ := strconv.Atoi(string(body))
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return "endpoint = " + server.URL + "/in?k=v\n", func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(requests)
	}
}

func write(t *testing.T, s flume.Sink, body string) (fate string) {
	failed, _ := errors.AsType[flume.EventErrors](s.Write(t.Context(), []flume.Event{flumetest.Event(body)}))
	switch {
	case len(failed) == 0:
		return "done"
	case failed[0].Rejected:
		return "rejected"
	}
	return "retry"
}

func TestTheRequest(t *testing.T) {
	endpoint, seen := serve(t)
	s := flumetest.Open(t, flumetest.NewRig(t, endpoint+"contentTypeHeader = application/json"), Spec)
	write(t, s, "200")
	expect.Equal(t, seen(), "POST /in?k=v [application/json] [text/plain] 200")
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		keys, body, fate           string
		requests, counted, dropped int
	}{
		{"", "204", "done", 1, 1, 0},
		{"", "503", "retry", 1, 0, 0},
		{"", "401", "retry", 1, 0, 0},
		{"", "302", "retry", 1, 0, 0},
		{"", "400", "rejected", 1, 0, 0},
		{"", "", "done", 0, 0, 1},
		{"rollback.4XX = true", "400", "retry", 1, 0, 0},
		{"rollback.4XX = false", "404", "done", 1, 0, 1},
		{"rollback.4xx = false\nincrementMetrics.4XX = true", "404", "done", 1, 1, 1},
		{"rollback.4XX = false\nrollback.429 = true", "429", "retry", 1, 0, 0},
		{"rollback.4XX = false\ndeadLetterChannel = c2", "404", "rejected", 1, 0, 0},
		{"defaultRollback = true\nrollback.200 = false\ndefaultBackoff = true", "202", "retry", 1, 0, 0},
		{"defaultIncrementMetrics = false", "200", "done", 1, 0, 0},
		{"backoff.503 = false", "503", "retry", maxAttempts, 0, 0},
	} {
		t.Run(c.keys+" "+c.body, func(t *testing.T) {
			endpoint, seen := serve(t)
			rig := flumetest.NewRig(t, endpoint+c.keys)
			rig.Config.Sub("deadLetterChannel").Value() // The agent reads it.
			expect.Equal(t, []string{write(t, flumetest.Open(t, rig, Spec), c.body)}, c.fate)
			expect.Equal(t, []int{len(seen()), int(rig.Metrics.Value("EventDrainSuccessCount")), int(rig.Metrics.Value("EventDropCount"))},
				c.requests, c.counted, c.dropped)
		})
	}
}

func TestBackoffAfterAnEventThatIsNotSentAgain(t *testing.T) {
	endpoint, _ := serve(t)
	s := flumetest.Open(t, flumetest.NewRig(t, endpoint+"backoff.202 = true"), Spec)
	start := time.Now()
	expect.Equal(t, []string{write(t, s, "202"), write(t, s, "200")}, "done", "done")
	if took := time.Since(start); took < pauseStep {
		t.Fatalf("paused only %v", took)
	}
}

func TestDiagnostics(t *testing.T) {
	for keys, want := range map[string]string{
		"defaultRollback = true":               "set x.rollback.2XX = false",
		"rollback.40X = false":                 "matches no reply",
		`acceptHeader = a\nb`:                  "holds a character",
		"batchSize = 100":                      "batchSize: has no effect",
		"format = lines\nbackoff.5XX = true":   "backoff.5XX: has no effect with format",
		"format = lines\nrollback.404 = false": "rollback.404: has no effect with format",
		`headers.X-Key = hush\nhush`:           "headers.X-Key: holds a character",
		"headers.X/Y = hush":                   "is not a name",
		"headers.content-length = 1":           "the sink sets itself",
		"headers.a = hush\nheaders.A = hush":   "another letter case",
		"requestTimeout = 0":                   "must be at least 1",
		"backoff.500 = eventually":             "is not one of true, false",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, "endpoint = http://127.0.0.1/\n"+keys), Spec); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestStoresWithoutHTTPSAreOnlyAWarning(t *testing.T) {
	endpoint, _ := serve(t)
	for _, key := range []string{"keystore", "truststore"} {
		keys := endpoint + key + " = missing.jks"
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Spec); !strings.Contains(got, "warning: x."+key+": is not used") || strings.Contains(got, "error") {
			t.Errorf("got %q", got)
		}
	}
}
