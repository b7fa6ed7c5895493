// Package otlp is the source that takes OpenTelemetry's logs over HTTP.
package otlp

import (
	"context"
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/net/httpserver"
)

// Spec is the otlp source.
var Spec = flume.Define(flume.Info{
	Name: "otlp",
	Help: "Takes OpenTelemetry logs by POST to /v1/logs, as protobuf or JSON, plain or gzipped. A record's body becomes the event's, " +
		"and its time, severity, trace ids and attributes become headers. The answer is 200 once the channels have the events, and 503 when one is full.",
	Framing: flume.Framing(newFramer),
}, func(o options, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Guarantee{Note: "cannot tell a request that is sent again from a new one"}
	logs := protocol{limits: o.Limits, env: env}
	// A sender drops a request that gets 408.
	settings := httpserver.Settings{Options: o.Options, Port: o.Port, TimeoutStatus: http.StatusServiceUnavailable}
	return source{httpserver.New(settings, logs, env), logs}, nil
})

type options struct {
	Port int `key:"port" default:"4318" max:"65535" help:"The port to listen on."`
	httpserver.Options
}

type source struct {
	*httpserver.Server
	logs protocol
}

func (s source) Run(ctx context.Context, out flume.Output) error {
	return s.Server.Run(ctx, sievedOutput{out, s.logs})
}

type sievedOutput struct {
	flume.Output
	logs protocol
}

func (o sievedOutput) Offer(ctx context.Context, batch *flume.Batch, call flume.Call) error {
	return o.logs.sieve(batch, func(rest *flume.Batch) error { return o.Output.Offer(ctx, rest, call) })
}
