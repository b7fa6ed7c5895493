// Package otlp is the sink that posts events as OpenTelemetry's logs.
package otlp

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/otlp"
	"flume-agent/internal/net/httpbatch"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/observe/metrics"
)

// Spec is the otlp sink.
var Spec = flume.Define(flume.Info{
	Name: "otlp",
	Help: "Posts batches of events as OpenTelemetry log records, in protobuf over HTTP. The headers that the otlp source sets become " +
		"a record's time, severity, trace ids, resource and scope, and the others its attributes.",
	CountsDrainSuccess: true,
}, newSink)

type options struct {
	Endpoint       httpclient.URL `key:"endpoint" required:"true" help:"The URL to post to. If it has no path, /v1/logs is added. A user and password in it become basic authentication."`
	ConnectTimeout time.Duration  `key:"connectTimeout" default:"10000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	RequestTimeout time.Duration  `key:"requestTimeout" default:"60000" min:"1" unit:"ms" help:"How long to wait for a reply."`
	httpbatch.Limits
	httpclient.Options
}

// maxReply is the limit that OTLP recommends.
const maxReply = 4 << 20

// sink is also its poster's format.
type sink struct {
	*httpbatch.Poster
	encoder   otlp.Encoder
	target    *httpclient.Target
	env       *flume.Env
	successes *atomic.Int64

	// rejected is the verdicts of a Write on the requests that were refused as a whole.
	rejected flume.EventErrors
	// doubted says that the log has told of a success that was not OTLP's.
	doubted bool
}

func newSink(o options, env *flume.Env) (flume.Sink, error) {
	env.Guarantee = flume.Guarantee{Note: "sends a request again if its answer is lost"}
	metrics.Declare(env.Metrics, metrics.EventDropCount)
	o.Endpoint = o.Endpoint.OrPath(otlp.Path)
	settings := httpclient.Settings{Endpoint: o.Endpoint, ConnectTimeout: o.ConnectTimeout, RequestTimeout: o.RequestTimeout, MaxReply: maxReply}
	target := o.Target(settings, http.Header{"Content-Type": {string(otlp.Protobuf)}}, env)
	s := &sink{target: target, env: env, successes: metrics.SinkOf(env.Metrics).DrainSuccess}
	s.Poster = httpbatch.New(target, o.Limits, s)
	return s, nil
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	s.rejected = nil
	failed := s.Post(ctx, events)
	return append(failed, s.rejected...).OrNil()
}

func (s *sink) Append(dst []byte, events []flume.Event) []byte {
	return s.encoder.Append(dst, events, time.Now())
}

func (s *sink) Judge(reply httpclient.Reply, first, count int) httpbatch.Verdict {
	encoding, _ := otlp.EncodingOf(reply.Header.Get("Content-Type"))
	if reply.Status/100 == 2 {
		s.settle(reply.Body, encoding, int64(count))
		return httpbatch.Verdict{Fate: httpbatch.Delivered}
	}
	reason := s.target.Quote(otlp.DecodeStatus(reply.Body, encoding))
	switch reply.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return httpbatch.Verdict{Fate: httpbatch.Retry, Detail: reason}
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return httpbatch.Verdict{Fate: httpbatch.Refused, Detail: reason}
	}
	if httpbatch.Mendable(reply.Status) {
		return httpbatch.Verdict{Fate: httpbatch.Retry} // The reason may repeat a part of the login or the URL.
	}
	// OTLP forbids a retry, and no event is to blame, so the poster is to go on and not to halve.
	refusal := httpbatch.Refusal{Endpoint: s.target.URL, Status: reply.Status, Detail: reason}
	for i := range count {
		s.rejected = append(s.rejected, flume.EventError{Index: first + i, Err: refusal, Rejected: true})
	}
	return httpbatch.Verdict{Fate: httpbatch.Delivered}
}

// settle counts the records of a request that succeeded. A partial success does not say which it rejects, so they are lost.
func (s *sink) settle(body []byte, encoding otlp.Encoding, count int64) {
	response, err := otlp.DecodeResponse(body, encoding)
	lost, reason := min(max(response.Rejected, 0), count), zap.String("message", s.target.Quote(response.Reason))
	s.successes.Add(count - lost)
	switch {
	case lost > 0:
		s.env.Lose(flume.Loss{Reason: flume.Refused, Events: lost}, "the server rejected some log records of a request", reason)
	case response.Reason != "":
		s.env.Log.Warn("the server took the log records, with a warning", reason)
	case err != nil && !s.doubted:
		s.doubted = true
		s.env.Log.Warn("the server answers with success, but not as OTLP does; the events count as delivered, so check the endpoint", zap.Error(err))
	}
}
