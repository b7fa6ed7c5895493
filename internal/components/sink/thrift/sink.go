// Package thrift is the sink that sends events over Thrift.
package thrift

import (
	"flume-agent/flume"
	"flume-agent/internal/net/rpc/rpcclient"
)

// Spec is the thrift sink.
var Spec = flume.Define(flume.Info{
	Name:    "thrift",
	Aliases: []string{"org.apache.flume.sink.ThriftSink"},
	Help: "Sends batches to the thrift source of another agent, or of one of several. " +
		"A batch leaves the channel when the peer has answered OK.",
}, func(o options, env *flume.Env) (flume.Sink, error) {
	return rpcclient.NewThrift(o.Options, env)
})

type options struct {
	rpcclient.Options
	ClientPrincipal flume.NoEffect `key:"client-principal" help:"It matters only with kerberos = true."`
	ClientKeytab    flume.NoEffect `key:"client-keytab" help:"It matters only with kerberos = true."`
	ServerPrincipal flume.NoEffect `key:"server-principal" help:"It matters only with kerberos = true."`
}
