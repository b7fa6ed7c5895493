// Package httpclient is what HTTP sinks share: timeouts, TLS, connection
// counters, bounded replies, and errors that hold no secret.
package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/metrics"
)

const (
	defaultMaxReply = 64 << 10
	idleTimeout     = time.Minute
)

// Settings is how a client connects.
type Settings struct {
	// ConnectTimeout covers the TCP connection, and again the TLS handshake.
	ConnectTimeout time.Duration
	// RequestTimeout covers the rest, to the end of the reply.
	RequestTimeout time.Duration
	// TLS may be nil, to trust the system's authorities.
	TLS *tls.Config
	// Endpoint names the host that TLS expects behind a proxy.
	Endpoint URL
	// MaxReply is how much of a reply's body is read; 64 KiB if 0.
	MaxReply int64
	// Proxies may be nil, to go by the environment alone.
	Proxies Proxies
	// Metrics gets the sink's connection counters.
	Metrics flume.Metrics
}

// Client posts over kept-alive connections. It follows no redirect, since that
// would turn a POST into a GET and call the result delivered.
type Client struct {
	settings  Settings
	counters  metrics.Sink
	transport *http.Transport
}

// New returns a client that has not connected yet.
func New(settings Settings) *Client {
	settings.MaxReply = cmp.Or(settings.MaxReply, defaultMaxReply)
	c := &Client{settings: settings, counters: metrics.SinkOf(settings.Metrics)}
	c.transport = &http.Transport{
		Proxy:               settings.Proxies.For,
		DialContext:         c.dial,
		TLSHandshakeTimeout: settings.ConnectTimeout,
		IdleConnTimeout:     idleTimeout,
	}
	if settings.TLS != nil {
		tlsconf.SecureTransport(c.transport, settings.TLS, settings.Endpoint.url.Hostname())
	}
	return c
}

// Post sends body and returns the reply, whatever its status. A user and
// password in the URL become basic authentication. Neither header nor body is kept.
func (c *Client) Post(ctx context.Context, to URL, header http.Header, body []byte) (Reply, error) {
	reply, err := c.exchange(ctx, to, header, body)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return Reply{}, fmt.Errorf("posting to %s: %w", to, err)
	}
	return reply, nil
}

func (c *Client) exchange(ctx context.Context, to URL, header http.Header, body []byte) (Reply, error) {
	ctx, cancel := withRequestTimeout(ctx, c.settings.RequestTimeout)
	defer cancel()
	// The transport may go on reading a body after an early reply, by when the caller has recycled it.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url.String(), bytes.NewReader(bytes.Clone(body)))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("User-Agent", "flume-agent")
	if user := to.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	maps.Copy(request.Header, header)
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, c.settings.MaxReply))
	return Reply{response.StatusCode, response.Header, text}, err
}

// withRequestTimeout returns a context that ends a while after its request is given a connection.
func withRequestTimeout(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(math.MaxInt64, func() { cancel(fmt.Errorf("no reply within %v", timeout)) })
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { timer.Reset(timeout) }}
	return httptrace.WithClientTrace(ctx, trace), func() {
		timer.Stop()
		cancel(nil)
	}
}

// Close closes the kept-alive connections. The client may be used again.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: c.settings.ConnectTimeout}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		c.counters.ConnectionFailed.Add(1)
		return nil, err
	}
	c.counters.ConnectionCreated.Add(1)
	return countedConn{conn, sync.OnceFunc(func() { c.counters.ConnectionClosed.Add(1) })}, nil
}

type countedConn struct {
	net.Conn
	countClose func()
}

func (c countedConn) Close() error {
	c.countClose()
	return c.Conn.Close()
}
