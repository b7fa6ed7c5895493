// Package avro is the source that takes events over Avro RPC.
package avro

import (
	"flume-agent/internal/components"
	"flume-agent/internal/rpc"
	"flume-agent/internal/rpc/avro"
)

// Spec is the avro source.
var Spec = components.Define(components.Info{
	Name:    "avro",
	Aliases: []string{"org.apache.flume.source.AvroSource"},
	Help: "Takes events from avro sinks, Flume's SDK clients and log4j appenders. " +
		"A call is answered OK once the channels have its events, and FAILED if they have no room within their keep-alive.",
}, build)

type options struct {
	rpc.ServerOptions
	Compression string        `key:"compression-type" default:"none" oneof:"none deflate" help:"Whether connections are compressed. It must be the same on both sides."`
	Filter      bool          `key:"ipFilter" default:"false" help:"Apply ipFilterRules."`
	Rules       *rpc.IPFilter `key:"ipFilterRules" help:"Rules such as allow:ip:10.1.*,allow:name:localhost,deny:ip:*. The first that matches decides, and a peer that matches none is let in."`
}

func build(o options, env *components.Env) (components.Source, error) {
	switch {
	case o.Filter && o.Rules == nil:
		env.Config.Errorf("ipFilterRules", "is required with ipFilter = true")
	case !o.Filter && o.Rules != nil:
		env.Config.Warnf("ipFilterRules", "is not applied, and every peer is let in, without ipFilter = true")
		o.Rules = nil
	}
	server, err := rpc.NewServer(o.ServerOptions, new(avro.Protocol), env)
	if err != nil {
		return nil, err
	}
	server.Deflate, server.Filter = o.Compression == "deflate", o.Rules
	return server, nil
}
