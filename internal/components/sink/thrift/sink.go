// Package thrift is the sink that sends events over Thrift.
package thrift

import (
	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/rpc/rpcclient"
)

// Spec is the thrift sink.
var Spec = components.Define(components.Info{
	Name:    "thrift",
	Aliases: []string{"org.apache.flume.sink.ThriftSink"},
	Help: "Sends batches to the thrift source of another agent, or of one of several. " +
		"A batch leaves the channel when the peer has answered OK.",
}, func(o options, env *components.Env) (components.Sink, error) {
	return rpcclient.NewThrift(o.Options, env)
})

type options struct {
	rpcclient.Options
	ClientPrincipal config.NoEffect `key:"client-principal" help:"It matters only with kerberos = true."`
	ClientKeytab    config.NoEffect `key:"client-keytab" help:"It matters only with kerberos = true."`
	ServerPrincipal config.NoEffect `key:"server-principal" help:"It matters only with kerberos = true."`
}
