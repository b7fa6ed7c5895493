// Package avro is the sink that sends events over Avro RPC.
package avro

import (
	"flume-agent/flume"
	"flume-agent/internal/net/rpc/rpcclient"
)

// Spec is the avro sink.
var Spec = flume.Define(flume.Info{
	Name:    "avro",
	Aliases: []string{"org.apache.flume.sink.AvroSink"},
	Help: "Sends batches to the avro source of another agent, or of one of several. " +
		"A batch leaves the channel when the peer has answered OK.",
}, func(o rpcclient.AvroOptions, env *flume.Env) (flume.Sink, error) {
	return rpcclient.NewAvro(o, env)
})
