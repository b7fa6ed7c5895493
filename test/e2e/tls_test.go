package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/rig"
)

func TestHealthChecksOfTLSPortsAreNotLogged(t *testing.T) {
	t.Parallel()
	secure := "ssl = true\n" + tlstest.NewAuthority(t).KeystoreKeys()
	for kind, keys := range map[string]string{
		"http": "bind = 127.0.0.1\nport", "avro": "bind = 127.0.0.1\nport", "thrift": "bind = 127.0.0.1\nport",
		"syslogtcp": "host = 127.0.0.1\nport", "multiport_syslogtcp": "host = 127.0.0.1\nports",
	} {
		t.Run(kind, func(t *testing.T) {
			port := rig.FreePort(t)
			agent := rig.Start(t, t.TempDir(), rig.Flow(fmt.Sprintf("type = %s\n%s = %d\n%s", kind, keys, port, secure), "type = memory", "type = null"))
			dial := func() *net.TCPConn {
				conn, err := net.Dial("tcp", rig.Address(port))
				rig.Must(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				return conn.(*net.TCPConn)
			}
			dial() // It stays open and silent.
			for i := range 20 {
				conn := dial()
				if i%4 >= 2 {
					rig.Must(t, tls.Client(conn, &tls.Config{InsecureSkipVerify: true}).Handshake())
				}
				if i%2 == 0 {
					rig.Must(t, conn.SetLinger(0)) // HAProxy ends its checks with a reset.
				}
				rig.Must(t, conn.Close())
			}
			mistaken := dial()
			_, err := io.WriteString(mistaken, "GET / HTTP/1.0\r\n\r\n")
			rig.Must(t, err)
			if answer, _ := io.ReadAll(mistaken); kind == "http" && !strings.Contains(string(answer), "400 Bad Request") {
				t.Errorf("plain HTTP was answered with %q", answer)
			}
			agent.AwaitLog("connection closed on an error")
			agent.Stop()
			if n := strings.Count(agent.Log(), "WARN"); n != 1 {
				t.Errorf("%d warnings, where only plain HTTP deserves one", n)
			}
		})
	}
}

func TestHTTPClientsAcceptWhatJavaDoes(t *testing.T) {
	t.Parallel()
	pinned := tlstest.NewAuthority(t).Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, NotBefore: time.Now().AddDate(-1, 0, 0)})
	var asked sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		_, port, _ := net.SplitHostPort(r.Host)
		_, _ = io.WriteString(w, rig.Flow("type = seq\ntotalEvents = 1", "type = memory",
			fmt.Sprintf("type = %s\nendpoint = https://localhost:%s/sink\n%s", r.URL.Path[1:], port, r.URL.Query().Get("keys"))))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pinned.TLS()}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for sink, path := range map[string]string{"http": "/sink", "elasticsearch?keys=index=logs": "/sink/_bulk"} {
		uri := strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "/" + sink
		agent := rig.Spawn(t, rig.Command(t, t.TempDir(), "agent", "-u", uri, "-Djavax.net.ssl.trustStore="+tlstest.File(t, pinned.CertificatePEM())))
		agent.Await("the sink's request", func() bool { _, ok := asked.Load(path); return ok })
		agent.Await("the warnings of the provider and the sink", func() bool {
			return strings.Count(agent.Log(), "has expired") == 2 && strings.Count(agent.Log(), "only in the common name") == 2
		})
		agent.Kill()
	}
}
