package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/config"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/net/tlsconf"
)

// fetchTimeout bounds one fetch from a server.
const fetchTimeout = 30 * time.Second

// Access is what an HTTP server may need of its client.
type Access struct {
	User, Password string
	// Truststore, if it has a path, replaces the system's authorities.
	Truststore tlsconf.Store
	Proxies    httpclient.Proxies
	// Log, if set, gets the warnings about a server's certificate.
	Log *zap.Logger
}

// FromURI returns the provider of an http, https or file URI.
func FromURI(uri string, access Access) (Provider, error) {
	address, err := url.Parse(uri)
	if err != nil {
		// The parser's own message would quote any password.
		return nil, errors.New("--conf-uri is not a URI")
	}
	switch address.Scheme {
	case "", "file":
		return File(cmp.Or(address.Path, address.Opaque)), nil
	case "http", "https":
		return remote{address, access}, nil
	default:
		return nil, fmt.Errorf("--conf-uri has the scheme %s; want http, https or file", address.Scheme)
	}
}

type remote struct {
	address *url.URL
	access  Access
}

func (r remote) Fetch(ctx context.Context) (config.Document, error) {
	// The user and the query are left out, since they may hold secrets.
	name := r.address.Scheme + "://" + r.address.Host + r.address.Path
	response, err := r.get(ctx)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return config.Document{}, fmt.Errorf("%s: %w", name, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return config.Document{}, fmt.Errorf("%s answers %s", name, response.Status)
	}
	return readDocument(name, response.Body)
}

func (r remote) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address.String(), nil)
	if err != nil {
		return nil, err
	}
	if r.access.User != "" {
		request.SetBasicAuth(r.access.User, r.access.Password)
	}
	return (&http.Client{Transport: r.access, Timeout: fetchTimeout}).Do(request)
}

// RoundTrip makes a transport for each request, since a redirect may lead to another host.
func (a Access) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	transport := &http.Transport{Proxy: a.Proxies.For, DisableKeepAlives: true}
	if request.URL.Scheme != "https" {
		return transport.RoundTrip(request)
	}
	trust, secure := tlsconf.Trust{Log: cmp.Or(a.Log, zap.NewNop())}, new(tls.Config)
	if a.Truststore.Path != "" {
		trust.Certificates, err = a.Truststore.Authorities()
		if err != nil {
			return nil, err
		}
	}
	trust.VerifyServers(secure)
	transport.DialContext, transport.TLSHandshakeTimeout = new(net.Dialer).DialContext, fetchTimeout
	tlsconf.SecureTransport(transport, secure, request.URL.Hostname())
	return transport.RoundTrip(request)
}
