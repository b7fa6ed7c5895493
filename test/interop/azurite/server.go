//go:build interop

// Package azurite runs Microsoft's emulator of Azure's blob store for a test.
package azurite

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/rig"
)

// The server's one account.
const (
	Account = "testaccount"
	Key     = "dGhlIGtleSBvZiB0aGUgdGVzdCBhY2NvdW50"
)

// Server is an Azurite on loopback, which runs until the test ends. It saves its list of blobs
// only every few seconds and when it stops, so Kill can lose some.
type Server struct {
	*rig.Process
	URL string

	t    testing.TB
	args []string
	http *http.Client
}

// Start returns once the server is ready. With an authority, which may be nil, it speaks TLS and takes OAuth tokens too.
func Start(t testing.TB, authority *tlstest.Identity) *Server {
	t.Helper()
	port, transport := rig.FreePort(t), &http.Transport{DisableKeepAlives: true}
	s := &Server{URL: "http://" + rig.Address(port), t: t, http: &http.Client{Transport: transport}, args: []string{
		"--blobHost", "127.0.0.1", "--blobPort", strconv.Itoa(port), "--location", t.TempDir(), "--silent", "--disableTelemetry",
	}}
	if authority != nil {
		own := authority.Issue("127.0.0.1")
		files := t.TempDir()
		rig.Append(t, files+"/cert.pem", string(own.CertificatePEM()))
		rig.Append(t, files+"/key.pem", string(own.KeyPEM()))
		s.args = append(s.args, "--cert", files+"/cert.pem", "--key", files+"/key.pem", "--oauth", "basic")
		s.URL, transport.TLSClientConfig = "https://"+rig.Address(port), &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AddCert(authority.Certificate)
	}
	s.Restart()
	return s
}

// Restart starts a server that was stopped again, with its port and its blobs.
func (s *Server) Restart() {
	s.t.Helper()
	cmd := exec.Command(rig.Program(s.t, filepath.Join(rig.Root(), ".cache/azurite/node_modules/.bin/azurite-blob")), s.args...)
	cmd.Dir, cmd.Env = s.t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "AZURITE_ACCOUNTS=" + Account + ":" + Key}
	s.Process = rig.Spawn(s.t, cmd)
	s.AwaitLog("successfully listens")
}

// SAS returns a token for the whole account.
func (s *Server) SAS(permissions string, expiry time.Time) string {
	s.t.Helper()
	key, err := blob.NewSharedKeyCredential(Account, Key)
	rig.Must(s.t, err)
	token, err := sas.AccountSignatureValues{Permissions: permissions, ResourceTypes: "sco", ExpiryTime: expiry}.SignWithSharedKey(key)
	rig.Must(s.t, err)
	return token.Encode()
}

// do makes a request as the account's owner. query is empty, or ends with an ampersand.
func (s *Server) do(method, path, query string) []byte {
	s.t.Helper()
	location := s.URL + (&url.URL{Path: "/" + Account + "/" + path}).EscapedPath() + "?" + query + s.SAS("rwlc", time.Now().Add(time.Hour))
	request, err := http.NewRequestWithContext(s.t.Context(), method, location, nil)
	rig.Must(s.t, err)
	reply, err := s.http.Do(request)
	rig.Must(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s, %v: %s", method, path, reply.Status, err, body)
	}
	return body
}

// MakeBucket makes an empty container.
func (s *Server) MakeBucket(container string) { s.do(http.MethodPut, container, "restype=container&") }

// Keys returns the names of a container's first 5,000 blobs, in order.
func (s *Server) Keys(container string) []string { return s.list(container, "") }

func (s *Server) list(container, query string) []string {
	s.t.Helper()
	var list struct {
		Names []string `xml:"Blobs>Blob>Name"`
	}
	rig.Must(s.t, xml.Unmarshal(s.do(http.MethodGet, container, query+"restype=container&comp=list&"), &list))
	return list.Names
}

// Read returns a blob.
func (s *Server) Read(container, name string) []byte {
	return s.do(http.MethodGet, container+"/"+name, "")
}

// Unfinished returns the names that have uncommitted blocks.
func (s *Server) Unfinished(container string) (names []string) {
	s.t.Helper()
	for _, name := range s.list(container, "include=uncommittedblobs&") {
		if bytes.Contains(s.do(http.MethodGet, container+"/"+name, "comp=blocklist&blocklisttype=uncommitted&"), []byte("<Block>")) {
			names = append(names, name)
		}
	}
	return names
}
