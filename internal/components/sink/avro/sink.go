// Package avro is the sink that sends events over Avro RPC.
package avro

import (
	"flume-agent/internal/components"
	"flume-agent/internal/rpc/rpcclient"
)

// Spec is the avro sink.
var Spec = components.Define(components.Info{
	Name:    "avro",
	Aliases: []string{"org.apache.flume.sink.AvroSink"},
	Help: "Sends batches to the avro source of another agent, or of one of several. " +
		"A batch leaves the channel when the peer has answered OK.",
}, func(o rpcclient.AvroOptions, env *components.Env) (components.Sink, error) {
	return rpcclient.NewAvro(o, env)
})
