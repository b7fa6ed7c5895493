// Package otlp is the source that takes OpenTelemetry's logs over HTTP.
package otlp

import (
	"context"
	"slices"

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
	logs := protocol{limits: o.Limits}
	return source{httpserver.New(httpserver.Settings{Options: o.Options, Port: o.Port}, logs, env), sieve{logs, env}}, nil
})

type options struct {
	Port int `key:"port" default:"4318" max:"65535" help:"The port to listen on."`
	httpserver.Options
}

type source struct {
	*httpserver.Server
	sieve sieve
}

func (s source) Run(ctx context.Context, out flume.Output) error {
	return s.Server.Run(ctx, sievedOutput{out, s.sieve})
}

type sievedOutput struct {
	flume.Output
	sieve sieve
}

func (o sievedOutput) Offer(ctx context.Context, batch *flume.Batch, call flume.Call) error {
	return o.sieve.pass(batch, func(rest *flume.Batch) error { return o.Output.Offer(ctx, rest, call) })
}

// sieve drops the events that a partial success reports.
type sieve struct {
	protocol protocol
	env      *flume.Env
}

// pass counts them only once put has taken the rest. After a failure the sender still has them, and sends them again.
func (s sieve) pass(batch *flume.Batch, put func(*flume.Batch) error) error {
	all := len(batch.Events)
	batch.Events = slices.DeleteFunc(batch.Events, s.protocol.isTooLarge)
	dropped := all - len(batch.Events)
	err := put(batch)
	if err == nil && dropped > 0 {
		s.env.Lose(flume.Loss{Reason: flume.TooLarge, Events: int64(dropped)}, "rejected log records that are larger than maxEventSize")
	}
	return err
}
