package monitor_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/monitor"
	"flume-agent/internal/observe/overview"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is the monitor of an agent whose source feeds two channels, of which a sink drains the first.
type fixture struct {
	*monitor.Monitor
	t                           *testing.T
	source, channel, idle, sink status.Component
}

func newFixture(t *testing.T) *fixture {
	component := func(kind status.Kind, name, typeName string, channels ...string) status.Component {
		id := status.ID{Kind: kind, Name: name, Type: typeName}
		return status.Component{Activity: &status.Activity{ID: id, Metrics: metrics.NewSet()}, Channels: channels}
	}
	f := &fixture{
		t: t, source: component(status.Source, "r1", "seq", "c1", "c2"), sink: component(status.Sink, "k1", "null", "c1"),
		channel: component(status.Channel, "c1", "memory"), idle: component(status.Channel, "c2", "file"),
	}
	topology := &status.Topology{Agent: "a1", Components: []status.Component{f.source, f.channel, f.idle, f.sink}, Secrets: []string{"hunter2"}}
	f.Monitor = monitor.New(func() *status.Topology { return topology }, metrics.NewSet(), "1.2.3")
	return f
}

func (f *fixture) request(method, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	f.Handler().ServeHTTP(response, httptest.NewRequest(method, path, nil))
	return response
}

func (f *fixture) expect(path string, code int, phrases ...string) {
	f.t.Helper()
	response := f.request(http.MethodGet, path)
	for _, phrase := range phrases {
		if response.Code != code || !strings.Contains(response.Body.String(), phrase) {
			f.t.Errorf("%s: want %d with %q, got %d with %.2000s", path, code, phrase, response.Code, response.Body)
		}
	}
}

func (f *fixture) decode(path string, into any) {
	f.t.Helper()
	if err := json.Unmarshal(f.request(http.MethodGet, path).Body.Bytes(), into); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) count() {
	f.sink.Metrics.Counter("EventDrainSuccessCount", "Delivered.").Store(12_000_000_000)
	f.channel.Metrics.Gauge("ChannelFillPercentage", "How full.").Store(50)
	f.idle.Metrics.GaugeFunc("ChannelFillPercentage", "Another wording.", func() float64 { return 0.25 })
	f.channel.Metrics.Gauge("Open", "Whether it is open.").Store(1)
	f.source.Metrics.Observe(flume.Metric{Name: "Lag", Help: "Behind.", Labels: []string{"topic"}, Read: func() []flume.Point {
		return []flume.Point{{Labels: []string{"a"}, Value: 2}, {Labels: []string{"b"}, Value: 3}}
	}})
}

func TestMetricsAreServedAsFlumeWritesThem(t *testing.T) {
	f := newFixture(t)
	f.count()
	var all map[string]map[string]string
	f.decode("/metrics", &all)
	sink, channel, source := all["SINK.k1"], all["CHANNEL.c1"], all["SOURCE.r1"]
	expect.Equal(t, []string{sink["Type"], sink["EventDrainSuccessCount"]}, "SINK", "12000000000")
	expect.Equal(t, []string{channel["Open"], channel["ChannelFillPercentage"], all["CHANNEL.c2"]["ChannelFillPercentage"]}, "true", "50.0", "0.25")
	expect.Equal(t, []string{source["Lag"], source["Lag.a"], source["Lag.b"]}, "5", "2", "3")
}

func TestMetricsAreServedForPrometheus(t *testing.T) {
	f := newFixture(t)
	f.count()
	f.source.Metrics.Observe(flume.Metric{Name: "Broken", Help: "Lacks a label.", Labels: []string{"x"}, Read: func() []flume.Point { return []flume.Point{{}} }})
	f.expect("/metrics/prometheus", http.StatusOK,
		"# TYPE flume_sink_event_drain_success_total counter",
		`flume_sink_event_drain_success_total{component="k1",type="null"} 1.2e+10`,
		"# TYPE flume_channel_fill_percentage gauge",
		`flume_channel_fill_percentage{component="c1",type="memory"} 50`,
		`flume_channel_fill_percentage{component="c2",type="file"} 0.25`,
		`flume_source_lag{component="r1",topic="b",type="seq"} 3`,
		"go_goroutines")
}

func TestReadinessFollowsThePhaseAndTheSources(t *testing.T) {
	f := newFixture(t)
	f.expect("/readyz", http.StatusServiceUnavailable, "the agent is starting")
	f.SetPhase(overview.Running)
	f.sink.Metrics.Fail(errors.New("down"))
	f.expect("/readyz", http.StatusOK, "ok")
	f.source.Metrics.Fail(errors.New("down"))
	f.expect("/readyz", http.StatusServiceUnavailable, "source r1 is failing")
	f.SetPhase(overview.Stopping)
	f.expect("/readyz", http.StatusServiceUnavailable, "the agent is stopping")
	f.expect("/healthz", http.StatusOK, "ok")
}

func TestReloadsAreCountedAndShown(t *testing.T) {
	f := newFixture(t)
	f.Reloaded(errors.New("unknown type"))
	f.expect("/metrics", http.StatusOK, `"ReloadFailCount":"1"`, `"LastReloadFailed":"1"`, `"ReloadSuccessCount":"0"`)
	f.expect("/status", http.StatusOK, `"error":"unknown type"`, `"version":"1.2.3"`)
	f.Reloaded(nil)
	f.expect("/metrics", http.StatusOK, `"ReloadFailCount":"1"`, `"LastReloadFailed":"0"`, `"ReloadSuccessCount":"1"`)
}

func TestStatesAndLossesAreInBothFormats(t *testing.T) {
	f := newFixture(t)
	f.sink.Metrics.Fail(errors.New("down"))
	f.source.Metrics.Observe(flume.Metric{Name: "Private", PageOnly: true, Read: func() []flume.Point { return []flume.Point{{}} }})
	var all map[string]map[string]string
	f.decode("/metrics", &all)
	since := fmt.Sprint(f.sink.Metrics.FailingSince().UnixMilli())
	expect.Equal(t, []string{all["SINK.k1"]["State"], all["SINK.k1"]["StateSince"], all["SOURCE.r1"]["State"], all["SOURCE.r1"]["Private"]}, "failing", since, "idle", "")
	f.expect("/metrics/prometheus", http.StatusOK,
		`flume_sink_state{component="k1",state="failing",type="null"} 1`, `flume_sink_state{component="k1",state="idle",type="null"} 0`,
		`flume_sink_state_since{`, `flume_agent_events_lost_total{component="a1",type="agent"} 0`, `flume_agent_bytes_lost_total{component="a1",type="agent"} 0`)
}

func TestThePortServesThePageAndNothingPrivate(t *testing.T) {
	f := newFixture(t)
	f.expect("/", http.StatusOK, "status.js")
	f.expect("/debug/pprof/", http.StatusNotFound, "")
	f.expect("/tap?component=r1&rate=1", http.StatusNotFound, "")
	response := f.request(http.MethodPost, "/metrics")
	if response.Code != http.StatusMethodNotAllowed || !strings.Contains(response.Header().Get("Content-Security-Policy"), "default-src 'self'") {
		t.Errorf("a POST gets %d with %v", response.Code, response.Header())
	}
}

func TestServeListensOnlyWhenAsked(t *testing.T) {
	f := newFixture(t)
	core, logs := observer.New(zap.InfoLevel)
	serve := func(kind, port string) (func(), error) {
		return f.Serve(flume.System{"flume.monitoring.type": kind, "flume.monitoring.bind": "127.0.0.1", "flume.monitoring.port": port}, zap.New(core))
	}
	var stop func()
	for _, kind := range []string{"", "ganglia", "HTTP"} {
		var err error
		stop, err = serve(kind, "0")
		if err != nil {
			t.Fatal(err)
		}
		defer stop()
	}
	if logs.Len() != 2 || logs.All()[0].Level != zap.WarnLevel {
		t.Fatalf("want a warning and then an address, got %v", logs.All())
	}
	address := fmt.Sprint(logs.All()[1].ContextMap()["address"])

	if err := monitor.Ask(t.Context(), "http://"+address+"/healthz"); err != nil {
		t.Error(err)
	}
	if err := monitor.Ask(t.Context(), "http://"+address+"/readyz"); !strings.Contains(fmt.Sprint(err), `503 Service Unavailable: "the agent is starting"`) {
		t.Errorf("/readyz gives %v", err)
	}
	if _, err := serve("http", strings.TrimPrefix(address, "127.0.0.1:")); !strings.Contains(fmt.Sprint(err), "flume.monitoring.port") {
		t.Errorf("a port in use gives %v", err)
	}
}
