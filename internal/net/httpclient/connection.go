package httpclient

import (
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
)

// Connection is the timeout and TLS keys of a sink that posts whole batches, to embed in its options.
type Connection struct {
	ConnectTimeout time.Duration `key:"connectTimeout" default:"10000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	RequestTimeout time.Duration `key:"requestTimeout" default:"120000" min:"1" unit:"ms" help:"How long to wait for a reply."`
	TLS
}

// Client reads the stores, and returns a client for an endpoint, whose scheme decides on TLS.
func (o Connection) Client(endpoint URL, maxReply int64, env *flume.Env) (*Client, error) {
	if len(o.unusedStores(endpoint)) > 0 {
		return nil, flume.Invalidf("endpoint", "must begin with https:// for the keystore or truststore to be used")
	}
	settings := Settings{
		ConnectTimeout: o.ConnectTimeout, RequestTimeout: o.RequestTimeout, Endpoint: endpoint, MaxReply: maxReply,
		Proxies: Proxies(env.System), Metrics: env.Metrics,
	}
	base, err := tlsconf.Negotiation{}.Config(env.Config, env.System)
	if err != nil && endpoint.isHTTPS() {
		return nil, err
	}
	settings.TLS, err = o.config(endpoint, base, env)
	return New(settings), err
}
