// Package avro is the source that takes events over Avro RPC.
package avro

import (
	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
)

// Spec is the avro source.
var Spec = flume.Define(flume.Info{
	Name:    "avro",
	Aliases: []string{"org.apache.flume.source.AvroSource"},
	Help: "Takes events from avro sinks, Flume's SDK clients and log4j appenders. " +
		"A call is answered OK once the channels have its events, and FAILED if they have no room within their keep-alive.",
}, func(o options, env *flume.Env) (flume.Source, error) {
	return rpc.NewServer(o.ServerOptions, new(avro.Protocol), o.Compression == "deflate", env)
})

type options struct {
	rpc.ServerOptions
	Compression string `key:"compression-type" default:"none" oneof:"none deflate" help:"Whether connections are compressed. It must be the same on both sides."`
}
