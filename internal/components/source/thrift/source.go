// Package thrift is the source that takes events over Thrift.
package thrift

import (
	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/thrift"
)

// Spec is the thrift source.
var Spec = flume.Define(flume.Info{
	Name:    "thrift",
	Aliases: []string{"org.apache.flume.source.ThriftSource"},
	Help: "Takes events from thrift sinks and from clients generated from Flume's IDL, over framed Thrift. " +
		"A call is answered OK once the channels have its events, and FAILED if they have no room within their keep-alive.",
}, func(o options, env *flume.Env) (flume.Source, error) {
	const deflate = false
	return rpc.NewServer(o.ServerOptions, o.Thrift.Protocol(), deflate, env)
})

type options struct {
	rpc.ServerOptions
	Thrift    thrift.Options
	Kerberos  flume.Unsupported `key:"kerberos" default:"false" help:"RPC has no Kerberos; use ssl = true with require-client-cert = true."`
	Principal flume.NoEffect    `key:"agent-principal" help:"It matters only with kerberos = true."`
	Keytab    flume.NoEffect    `key:"agent-keytab" help:"It matters only with kerberos = true."`
}
