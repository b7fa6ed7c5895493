// Package http is the source that takes events from HTTP requests.
package http

import (
	"cmp"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/metrics"
)

// Info names the http source.
var Info = flume.Info{
	Name:    "http",
	Aliases: []string{"org.apache.flume.source.http.HTTPSource"},
	Help: "Takes events by POST or GET on any path, plain or gzipped. A request's events are accepted all or none: " +
		"the answer is 200 once the channels have them, 400 for a malformed request, 413 for one too large, and 503 when a channel is full.",
}

// Spec returns the http source, whose Java handlers run in the JVM of java.
func Spec(java *jvm.Host) flume.Spec[flume.Source] {
	return flume.Define(Info, func(o options, env *flume.Env) (flume.Source, error) { return newSource(o, env, java) })
}

type options struct {
	Bind string `key:"bind" default:"0.0.0.0" help:"The address to listen on."`
	Port int    `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	handlerOptions
	limits
	tcpserver.Options
	tlsconf.Server
	formerTLSOptions
	jettyOptions
}

type limits struct {
	MaxEventSize   int           `key:"maxEventSize" default:"16777216" min:"1" unit:"bytes" help:"The largest event."`
	MaxRequestSize int           `key:"maxRequestSize" default:"67108864" min:"1" unit:"bytes" help:"The largest request, after decompression."`
	RequestBudget  int           `key:"requestBudget" default:"134217728" min:"1" unit:"bytes" help:"The memory for all requests in progress. Beyond it, one request at a time is read, and those whose senders have stalled are ended."`
	RequestTimeout time.Duration `key:"requestTimeout" default:"60000" min:"1" unit:"ms" help:"How long a client may take to send one request."`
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
	secure, err := o.Config(env)
	if err != nil {
		env.Config.Fail(err)
	}
	handler, err := o.build(o.limits, env, java)
	if err != nil {
		return nil, err
	}
	return &source{options: o, env: env, secure: secure, endpoint: endpoint{
		handler: handler, budget: tcpserver.NewBudget(o.RequestBudget), timeout: o.RequestTimeout,
		env: env, faults: metrics.SourceOf(env.Metrics).EventReadFail,
	}}, nil
}
