package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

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
	transport := &http.Transport{Proxy: r.access.Proxies.For, DisableKeepAlives: true, TLSClientConfig: new(tls.Config)}
	if r.access.Truststore.Path != "" && r.address.Scheme == "https" {
		transport.TLSClientConfig.RootCAs, err = r.access.Truststore.Authorities()
		if err != nil {
			return nil, err
		}
	}
	return (&http.Client{Transport: transport, Timeout: fetchTimeout}).Do(request)
}
