// Package http is the sink that posts each event's body to a URL.
package http

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/http/httpguts"

	"flume-agent/flume"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

// Spec is the http sink.
var Spec = flume.Define(flume.Info{
	Name:    "http",
	Aliases: []string{"org.apache.flume.sink.http.HttpSink"},
	Help: "Posts each event's body as one request, in order, over a kept-alive connection. " +
		"The reply's status decides whether the event is sent again. An event with an empty body is dropped.",
	CountsDrainSuccess: true,
}, newSink)

type options struct {
	Endpoint       httpclient.URL `key:"endpoint" required:"true" help:"The URL to post to. A user and password in it become basic authentication. For https, -Djavax.net.ssl.trustStore replaces the system's authorities, and -Djavax.net.ssl.keyStore gives a client certificate."`
	ConnectTimeout time.Duration  `key:"connectTimeout" default:"5000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	RequestTimeout time.Duration  `key:"requestTimeout" default:"5000" min:"1" unit:"ms" help:"How long to wait for a reply."`
	ContentType    string         `key:"contentTypeHeader" default:"text/plain" help:"The request's Content-Type."`
	Accept         string         `key:"acceptHeader" default:"text/plain" help:"The request's Accept."`
	rules
}

const (
	// A pause grows by pauseStep with each reply in a row that asks for one.
	pauseStep, maxPause = time.Second, 5 * time.Second
	// maxAttempts ends a run of retries without backoff, so that the runner can fail over or stop.
	maxAttempts = 10
)

type sink struct {
	flume.Stateless
	options
	client      *httpclient.Client
	header      http.Header
	env         *flume.Env
	deadLetters bool

	successes *atomic.Int64
	pause     time.Duration
	resume    time.Time
}

func newSink(o options, env *flume.Env) (flume.Sink, error) {
	o.review(env.Config)
	metrics.Declare(env.Metrics, metrics.EventDropCount)
	for key, value := range map[string]string{"contentTypeHeader": o.ContentType, "acceptHeader": o.Accept} {
		if !httpguts.ValidHeaderFieldValue(value) {
			env.Config.Errorf(key, "holds a character that an HTTP header cannot")
		}
	}
	settings := httpclient.Settings{
		ConnectTimeout: o.ConnectTimeout, RequestTimeout: o.RequestTimeout,
		Endpoint: o.Endpoint, Proxies: httpclient.Proxies(env.System), Metrics: env.Metrics,
	}
	var err error
	if o.Endpoint.Secure() {
		settings.TLS, err = clientTLS(env)
	}
	return &sink{
		options:     o,
		client:      httpclient.New(settings),
		header:      http.Header{"Content-Type": {o.ContentType}, "Accept": {o.Accept}},
		env:         env,
		deadLetters: env.Config.Has("deadLetterChannel"),
		successes:   metrics.SinkOf(env.Metrics).DrainSuccess,
	}, err
}

// Batching asks for one event at a time, so that a crash repeats at most one request.
func (*sink) Batching() flume.Batching { return flume.Batching{Size: 1} }

func (s *sink) Close(context.Context) error {
	s.client.Close()
	return nil
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	var failed flume.EventErrors
	for i, e := range events {
		if rejected, err := s.deliver(ctx, e.Body); err != nil {
			failed = append(failed, flume.EventError{Index: i, Err: err, Rejected: rejected})
		}
	}
	return failed.OrNil()
}

func (s *sink) deliver(ctx context.Context, body []byte) (rejected bool, err error) {
	if len(body) == 0 {
		s.drop("its body is empty")
		return false, nil
	}
	reply, v, err := s.post(ctx, body)
	if err != nil {
		return false, err
	}
	s.pause = min(s.pause+pauseStep, maxPause)
	if v.rollback || !v.backoff {
		s.pause = 0 // The runner paces retries.
	}
	s.resume = time.Now().Add(s.pause)
	if v.success && !v.rollback {
		return false, nil
	}
	refusal := fmt.Errorf("%s answered %s", s.Endpoint, reply.StatusText())
	switch {
	case v.rollback:
		return v.permanent, refusal
	case s.deadLetters:
		return true, refusal
	}
	s.drop(refusal.Error())
	return false, nil
}

// post sends body, and again for as long as the rules ask for a retry without backoff.
func (s *sink) post(ctx context.Context, body []byte) (httpclient.Reply, verdict, error) {
	if wait := time.Until(s.resume); wait > 0 {
		routine.Sleep(ctx, wait)
	}
	for attempt := 1; ; attempt++ {
		reply, err := s.client.Post(ctx, s.Endpoint, s.header, body)
		if err != nil {
			return reply, verdict{}, err
		}
		v := s.judge(reply.Status)
		if v.count {
			s.successes.Add(1)
		}
		if !v.rollback || v.backoff || attempt == maxAttempts {
			return reply, v, nil
		}
	}
}

func (s *sink) drop(cause string) {
	s.env.Lose(flume.Loss{Reason: flume.Refused, Events: 1}, "dropped an event", zap.String("cause", cause))
}
