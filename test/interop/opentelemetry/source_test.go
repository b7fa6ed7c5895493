//go:build interop

package opentelemetry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/log"
	sdk "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
)

// application logs through the SDK. It is its own processor, so that a test chooses the batches and sees their errors.
type application struct {
	logger   log.Logger
	exporter *otlploghttp.Exporter
	batch    []sdk.Record
}

func newApplication(t *testing.T, url string, options ...otlploghttp.Option) *application {
	exporter, err := otlploghttp.New(t.Context(), append(options, otlploghttp.WithEndpointURL(url))...)
	rig.Must(t, err)
	a := &application{exporter: exporter}
	provider := sdk.NewLoggerProvider(sdk.WithProcessor(a), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "cart"))))
	a.logger = provider.Logger("checkout", log.WithInstrumentationVersion("2.1"), log.WithInstrumentationAttributes(attribute.Int("shard", 3)))
	return a
}

func (*application) Enabled(context.Context, sdk.EnabledParameters) bool { return true }
func (*application) Shutdown(context.Context) error                      { return nil }

func (a *application) OnEmit(_ context.Context, r *sdk.Record) error {
	a.batch = append(a.batch, r.Clone())
	return nil
}

func (a *application) ForceFlush(ctx context.Context) error {
	defer func() { a.batch = nil }()
	return a.exporter.Export(ctx, a.batch)
}

func (a *application) send(ctx context.Context, bodies ...string) error {
	for _, body := range bodies {
		var r log.Record
		r.SetBody(attribute.StringValue(body))
		a.logger.Emit(ctx, r)
	}
	return a.ForceFlush(ctx)
}

func logsURL(scheme string, port int) string { return scheme + "://" + rig.Address(port) + "/v1/logs" }

// startSource runs an otlp source into files, and returns a way to stop it and get their lines.
func startSource(t *testing.T, port int, keys, serializer string) (lines func() []string) {
	out := t.TempDir()
	agent := rig.Start(t, t.TempDir(), rig.Flow(rig.Listen("otlp", port)+keys, memory, rig.FileRoll(out)+"sink.serializer = "+serializer))
	return func() []string {
		expect.Equal(t, []int{agent.Stop()}, 0)
		return strings.Split(strings.TrimSuffix(rig.Written(out), "\n"), "\n")
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestTheSDKsRecordsBecomeEvents(t *testing.T) {
	t.Parallel()
	port := rig.FreePort(t)
	lines := startSource(t, port, "", "header_and_text")
	app := newApplication(t, logsURL("http", port))

	var r log.Record
	r.SetTimestamp(time.Unix(1798192800, 123_000_456))
	r.SetSeverity(log.SeverityWarn2)
	r.SetSeverityText("Warning")
	r.SetEventName("paid")
	r.SetBody(attribute.MapValue(attribute.String("city", "北京"), attribute.Float64Slice("sums", []float64{1.5, math.NaN()})))
	r.AddAttributes(attribute.Int("order", -7), attribute.Bool("gift", true), attribute.ByteSlice("hash", []byte{0, 0xff}), attribute.String("timestamp", "noon"))
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{0xab, 15: 1}, SpanID: trace.SpanID{0xcd, 7: 2}, TraceFlags: trace.FlagsSampled})
	app.logger.Emit(trace.ContextWithSpanContext(t.Context(), span), r)
	r = log.Record{}
	r.SetObservedTimestamp(time.UnixMilli(5))
	r.SetBody(attribute.ByteSliceValue([]byte{0, 0xff}))
	app.logger.Emit(t.Context(), r)
	rig.Must(t, app.ForceFlush(t.Context()))

	const shared = "{resource.service.name=cart, scope_name=checkout, scope_version=2.1, scope.shard=3, "
	expect.Equal(t, lines(),
		shared+"severity_number=14, severity_text=Warning, order=-7, gift=true, hash=AP8=, attribute.timestamp=noon, trace_flags=1, "+
			"trace_id=ab000000000000000000000000000001, span_id=cd00000000000002, event_name=paid, timestamp=1798192800123, timestamp_nanos=456} "+
			`{"city":"北京","sums":[1.5,"NaN"]}`,
		shared+"timestamp=5} \x00\xff")
}

func TestTheSDKWithGzipTLSAndALogin(t *testing.T) {
	t.Parallel()
	port, authority, roots := rig.FreePort(t), tlstest.NewAuthority(t), x509.NewCertPool()
	roots.AddCert(authority.Certificate)
	lines := startSource(t, port, "username = app\npassword = sesame\nssl = true\n"+authority.Issue("127.0.0.1").KeystoreKeys(), "text")
	as := func(login string) *application {
		return newApplication(t, logsURL("https", port), otlploghttp.WithCompression(otlploghttp.GzipCompression),
			otlploghttp.WithTLSClientConfig(&tls.Config{RootCAs: roots}),
			otlploghttp.WithHeaders(map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(login))}))
	}
	wantError(t, as("app:barley").send(t.Context(), "intruder"), "401")
	rig.Must(t, as("app:sesame").send(t.Context(), numbered(0, 5000)...))
	expect.Equal(t, lines(), numbered(0, 5000)...)
}

func TestTheSDKUnderstandsRefusals(t *testing.T) {
	t.Parallel()
	port, large := rig.FreePort(t), strings.Repeat("x", 1000)
	lines := startSource(t, port, "maxEventSize = 1000\nmaxRequestSize = 10000", "text")
	app := newApplication(t, logsURL("http", port))
	wantError(t, app.send(t.Context(), "a", large, "b"), "partial success", "1 log", "maxEventSize")
	wantError(t, app.send(t.Context(), numbered(0, 1000)...), "413", "maxRequestSize")
	wantError(t, newApplication(t, "http://"+rig.Address(port)+"/logs").send(t.Context(), "c"), "404", "/v1/logs")
	expect.Equal(t, lines(), "a", "b")
}

// refusals is a transport that tells of each 503.
type refusals func()

func (refused refusals) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusServiceUnavailable {
		refused()
	}
	return response, err
}

func TestAFullChannelMakesTheSDKRetry(t *testing.T) {
	t.Parallel()
	port, backEnd, refused := rig.FreePort(t), newCollector(t), false
	rig.Start(t, t.TempDir(), rig.Flow(rig.Listen("otlp", port), "type = memory\ncapacity = 100\ntransactionCapacity = 100\nkeep-alive = 0", backEnd.sink()))
	// The channel stays full until the back end is up.
	client := &http.Client{Transport: refusals(sync.OnceFunc(func() { refused = true; backEnd.start(settings{}) }))}
	app := newApplication(t, logsURL("http", port), otlploghttp.WithHTTPClient(client), otlploghttp.WithRetry(otlploghttp.RetryConfig{
		Enabled: true, InitialInterval: 100 * time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: rig.Patience,
	}))
	rig.Must(t, app.send(t.Context(), numbered(0, 80)...))
	rig.Must(t, app.send(t.Context(), numbered(80, 160)...))
	if !refused {
		t.Fatal("the channel was never full")
	}
	expect.Equal(t, bodiesOf(backEnd.await(160)), numbered(0, 160)...)
}
