// Package thrift is the source that takes events over Thrift.
package thrift

import (
	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/rpc"
	"flume-agent/internal/rpc/thrift"
)

// Spec is the thrift source.
var Spec = components.Define(components.Info{
	Name:    "thrift",
	Aliases: []string{"org.apache.flume.source.ThriftSource"},
	Help: "Takes events from thrift sinks and from clients generated from Flume's IDL, over framed Thrift. " +
		"A call is answered OK once the channels have its events, and FAILED if they have no room within their keep-alive.",
}, func(o options, env *components.Env) (components.Source, error) {
	const deflate = false
	return rpc.NewServer(o.ServerOptions, o.Thrift.Protocol(), deflate, env)
})

type options struct {
	rpc.ServerOptions
	Thrift    thrift.Options
	Kerberos  config.Unsupported `key:"kerberos" default:"false" help:"RPC has no Kerberos; use ssl = true with require-client-cert = true."`
	Principal config.NoEffect    `key:"agent-principal" help:"It matters only with kerberos = true."`
	Keytab    config.NoEffect    `key:"agent-keytab" help:"It matters only with kerberos = true."`
}
