package tlsconf

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

// SecureTransport has a transport, which must have DialContext and
// TLSHandshakeTimeout, use c for requests to host, and for a proxy on the way.
func SecureTransport(t *http.Transport, c *tls.Config, host string) {
	t.TLSClientConfig = forHost(c, host) // For the tunnel through a proxy.
	t.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := t.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, t.TLSHandshakeTimeout)
		defer cancel()
		return Handshake(ctx, conn, c, address)
	}
}
