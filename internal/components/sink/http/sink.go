// Package http is the sink that posts events' bodies to a URL.
package http

import (
	"cmp"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/http/httpguts"

	"flume-agent/flume"
	"flume-agent/internal/net/httpbatch"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/observe/metrics"
)

// Spec is the http sink.
var Spec = flume.Define(flume.Info{
	Name:    "http",
	Aliases: []string{"org.apache.flume.sink.http.HttpSink"},
	Help: "Posts each event's body as one request or, with format, many in a batch. Requests go in order, over a kept-alive connection. " +
		"The reply's status decides whether the events are sent again. An event with an empty body is dropped.",
	CountsDrainSuccess: true,
}, newSink)

type options struct {
	Endpoint       httpclient.URL `key:"endpoint" required:"true" help:"The URL to post to. A user and password in it become basic authentication. For https, -Djavax.net.ssl.keyStore gives a client certificate if keystore does not."`
	ConnectTimeout time.Duration  `key:"connectTimeout" default:"5000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	RequestTimeout time.Duration  `key:"requestTimeout" min:"1" unit:"ms" help:"How long to wait for a reply. Unset, 5000, or 60000 with format."`
	ContentType    string         `key:"contentTypeHeader" help:"The request's Content-Type. Unset, text/plain, or application/x-ndjson for lines and application/json for json_array."`
	Accept         string         `key:"acceptHeader" help:"The request's Accept. Unset, text/plain, or */* with format."`
	Format         string         `key:"format" oneof:"lines json_array" help:"Post batches, with a body on each line or as each element of a JSON array. Unset, each event is a request, and batchSize and maxRequestSize have no effect."`
	httpbatch.Limits
	httpclient.Options
	rules
}

func newSink(o options, env *flume.Env) (flume.Sink, error) {
	o.review(env.Config)
	for key, value := range map[string]string{"contentTypeHeader": o.ContentType, "acceptHeader": o.Accept} {
		if !httpguts.ValidHeaderFieldValue(value) {
			env.Config.Errorf(key, "holds a character that an HTTP header cannot")
		}
	}
	metrics.Declare(env.Metrics, metrics.EventDropCount)
	books := accounts{env: env, deadLetters: env.Config.Has("deadLetterChannel"), successes: metrics.SinkOf(env.Metrics).DrainSuccess}
	if o.Format != "" {
		o.reviewForBatches(env.Config)
		layout := layoutOf(o.Format)
		s := &batchSink{rules: o.rules, accounts: books, layout: layout}
		s.Poster = httpbatch.New(o.target(layout.contentType(), "*/*", time.Minute, env), o.Limits, s)
		return s, nil
	}
	for _, key := range []string{"batchSize", "maxRequestSize"} {
		if env.Config.Has(key) {
			env.Config.Warnf(key, "has no effect, and each event is a request, without format = lines or json_array")
		}
	}
	return &singleSink{rules: o.rules, accounts: books, target: o.target("text/plain", "text/plain", 5*time.Second, env)}, nil
}

// target takes the defaults that depend on the format.
func (o options) target(contentType, accept string, timeout time.Duration, env *flume.Env) *httpclient.Target {
	settings := httpclient.Settings{Endpoint: o.Endpoint, ConnectTimeout: o.ConnectTimeout, RequestTimeout: cmp.Or(o.RequestTimeout, timeout)}
	return o.Target(settings, http.Header{"Content-Type": {cmp.Or(o.ContentType, contentType)}, "Accept": {cmp.Or(o.Accept, accept)}}, env)
}

// accounts is where events that leave the sink are counted.
type accounts struct {
	env         *flume.Env
	deadLetters bool
	successes   *atomic.Int64
}

const emptyBody = "its body is empty"

func (a accounts) drop(cause string) {
	a.env.Lose(flume.Loss{Reason: flume.Refused, Events: 1}, "dropped an event", zap.String("cause", cause))
}
