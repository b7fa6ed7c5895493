// Package http is the source that takes events from HTTP requests.
package http

import (
	"cmp"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/net/httpserver"
)

// Info names the http source.
var Info = flume.Info{
	Name:    "http",
	Aliases: []string{"org.apache.flume.source.http.HTTPSource"},
	Help: "Takes events by POST or GET on any path, plain or gzipped. A request's events are accepted all or none: " +
		"the answer is 200 once the channels have them, 400 for a malformed request, 401 for a wrong login, 413 for one too large, and 503 when a channel is full.",
}

// Spec returns the http source, whose Java handlers run in the JVM of java.
func Spec(java *jvm.Host) flume.Spec[flume.Source] {
	return flume.Define(Info, func(o options, env *flume.Env) (flume.Source, error) { return newSource(o, env, java) })
}

type options struct {
	Port int `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	handlerOptions
	httpserver.Options
	formerTLSOptions
	jettyOptions
}

type formerTLSOptions struct {
	EnableSSL            bool         `key:"enableSSL" help:"The former name of ssl."`
	OldKeystorePassword  flume.Secret `key:"keystorePassword" help:"The former name of keystore-password."`
	OldExcludedProtocols []string     `key:"excludeProtocols" help:"The former name of exclude-protocols."`
}

type jettyOptions struct {
	IdleTimeout   time.Duration     `key:"ServerConnector.idleTimeout" default:"30000" unit:"ms" help:"How long a connection may stay open between requests."`
	HeaderSize    int               `key:"HttpConfiguration.requestHeaderSize" default:"65536" min:"1" unit:"bytes" help:"The most that a request's URL and headers may take."`
	ConnectorHost flume.Unsupported `key:"ServerConnector.host" help:"set bind instead"`
	ConnectorPort flume.Unsupported `key:"ServerConnector.port" help:"set port instead"`
	JettyTLS      flume.Unsupported `key:"SslContextFactory.*" help:"use this source's own TLS keys, such as require-client-cert and exclude-protocols"`
	Connector     flume.NoEffect    `key:"ServerConnector.*" help:"Tunes Jetty."`
	Configuration flume.NoEffect    `key:"HttpConfiguration.*" help:"Tunes Jetty."`
	ThreadPool    flume.NoEffect    `key:"QueuedThreadPool.*" help:"Tunes Jetty's threads."`
}

func newSource(o options, env *flume.Env, java *jvm.Host) (flume.Source, error) {
	if !env.Config.Has("ssl") {
		o.Enabled = o.EnableSSL
	}
	o.KeystorePassword = cmp.Or(o.KeystorePassword, o.OldKeystorePassword)
	if len(o.ExcludeProtocols) == 0 {
		o.ExcludeProtocols = o.OldExcludedProtocols
	}
	handler, err := o.build(o.Limits, env, java)
	settings := httpserver.Settings{Options: o.Options, Port: o.Port, IdleTimeout: o.IdleTimeout, HeaderSize: o.HeaderSize}
	return httpserver.New(settings, protocol{handler}, env), err
}
