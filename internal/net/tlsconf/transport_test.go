package tlsconf_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"go.uber.org/zap"

	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

func serveHTTPS(t *testing.T, id tlstest.Identity, handle http.HandlerFunc) *url.URL {
	server := httptest.NewUnstartedServer(handle)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{id.TLS()}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}
}

// tunnelTo is a proxy that leads every CONNECT to one address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
}

func TestAProxyAndItsServerAreEachHeldToTheirOwnName(t *testing.T) {
	ca, secure := tlstest.NewAuthority(t), new(tls.Config)
	tlsconf.Trust{Certificates: []*x509.Certificate{ca.Certificate}, Log: zap.NewNop()}.VerifyServers(secure)
	const proxyHost, serverHost = "127.0.0.1", "127.0.0.2"
	works := func(proxyName, serverName string) bool {
		server := serveHTTPS(t, ca.Issue(serverName), http.NotFound)
		proxy := serveHTTPS(t, ca.Issue(proxyName), tunnelTo(server.Host))
		transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: new(net.Dialer).DialContext, TLSHandshakeTimeout: expect.Patience}
		defer transport.CloseIdleConnections()
		tlsconf.SecureTransport(transport, secure, serverHost)
		response, err := (&http.Client{Transport: transport}).Get("https://" + serverHost)
		return err == nil && response.Body.Close() == nil
	}
	expect.Equal(t, []bool{works(proxyHost, serverHost), works(serverHost, serverHost), works(proxyHost, proxyHost)}, true, false, false)
}
