package object

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/net/tlsconf"
)

// transport carries requests. It follows no redirect. It ends a request that stalls, but none that is only slow.
type transport struct {
	timeout time.Duration
	// authorities is empty for the system's.
	authorities []*x509.Certificate
	tls         *tls.Config
	// ownProxy takes the place of proxies, unless it is nil.
	ownProxy *url.URL
	proxies  httpclient.Proxies

	mu sync.Mutex
	// hosts has a transport for each host name, since that is what TLS expects behind a proxy.
	hosts map[string]*http.Transport
}

// newTransport trusts what Java would, and the authorities in a bundle if that names a file.
func newTransport(p *properties, proxy *url.URL, bundle string) *transport {
	t := &transport{timeout: p.Timeout, tls: &tls.Config{}, ownProxy: proxy, proxies: httpclient.Proxies(p.System), hosts: map[string]*http.Transport{}}
	for _, store := range []tlsconf.Store{tlsconf.GlobalTruststore(p.System), {Path: bundle}} {
		if store.Path == "" {
			continue
		}
		authorities, err := store.Authorities()
		if err != nil {
			p.problemf("cannot read the authorities to trust: %v", err)
		}
		t.authorities = append(t.authorities, authorities...)
	}
	tlsconf.Trust{Certificates: t.authorities, Log: p.Log}.VerifyServers(t.tls)
	return t
}

// proxy is an http.Transport's Proxy. No proxy can reach the services from which a machine gets its own credentials.
func (t *transport) proxy(request *http.Request) (*url.URL, error) {
	switch {
	case isOnLink(request.URL.Hostname()):
		return nil, nil //nolint:nilnil // To a transport, that is a direct connection.
	case t.ownProxy != nil:
		return t.ownProxy, nil
	default:
		return t.proxies.For(request)
	}
}

func isOnLink(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLinkLocalUnicast() || netip.MustParsePrefix("fd00:ec2::/32").Contains(address)
}

func (t *transport) to(host string) *http.Transport {
	const idleConnections, idleTime = 16, 15 * time.Second // S3 closes a connection that has been idle for 20 s.
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hosts[host] == nil {
		t.hosts[host] = &http.Transport{
			Proxy: t.proxy, DialContext: (&net.Dialer{Timeout: t.timeout, Control: limitUnsent}).DialContext,
			TLSHandshakeTimeout: cmp.Or(t.timeout, math.MaxInt64), ExpectContinueTimeout: time.Second,
			MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTime, DisableCompression: true,
		}
		tlsconf.SecureTransport(t.hosts[host], t.tls, host)
	}
	return t.hosts[host]
}

// limitUnsent keeps the kernel from taking megabytes at once. While it sent those over a slow line, the request would seem to stall.
func limitUnsent(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 2*blockSize)
	})
}

func (t *transport) closeIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, host := range t.hosts {
		host.CloseIdleConnections()
	}
}

// Do is what both libraries ask of a client. Its errors leave out the URL's query, which may hold a token.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx, w := watch(request.Context(), t.timeout)
	watched := request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		watched.Body, watched.GetBody = watchedBody{request.Body, w, false}, nil
	}
	response, err := t.to(request.URL.Hostname()).RoundTrip(watched)
	if err != nil {
		w.stop()
		return nil, &url.Error{Op: request.Method, URL: request.URL.Host, Err: err}
	}
	w.progress()
	response.Body = watchedBody{response.Body, w, true}
	return response, nil
}
