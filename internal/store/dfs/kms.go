package dfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/colinmarc/hdfs/v2"

	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/net/tlsconf"
)

const maxKMSReply = 1 << 20

// kmsTransport carries the library's calls to the key management server of an encryption zone.
//
// The library encrypts with a key of any length, but takes only one of 128 bits from the server. So for a
// longer key it is shown a stand-in, which restoreKey replaces before the file is read or written.
type kmsTransport struct {
	// dial's connections have the cluster's timeout and life.
	dial     dialFunc
	site     site
	settings Settings
	// trust is kept until a call fails, so that it gives each warning once.
	trust atomic.Pointer[tls.Config]

	mu sync.Mutex
	// longKeys is by stand-in.
	longKeys map[string][]byte
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func newKMSTransport(dial dialFunc, site site, settings Settings) *kmsTransport {
	return &kmsTransport{dial: dial, site: site, settings: settings, longKeys: map[string][]byte{}}
}

// serve replaces a client's own transport, which has no timeout and cannot be cancelled.
func (t *kmsTransport) serve(client *hdfs.Client) error {
	own, err := privateField[*http.Client](client, "http")
	if err == nil {
		(*own).Transport = t
	}
	return err
}

// send makes a connection for each call, since that has one deadline. There is only one call for each file.
func (t *kmsTransport) send(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{
		Proxy: httpclient.Proxies(t.settings.System).For, DialContext: t.dial, DisableKeepAlives: true,
		TLSHandshakeTimeout: cmp.Or(t.settings.Timeout, math.MaxInt64),
	}
	var noTruststore error
	if request.URL.Scheme == "https" {
		var trust *tls.Config
		trust, noTruststore = t.loadTrust()
		tlsconf.SecureTransport(transport, trust, request.URL.Hostname())
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		return response, nil
	}
	t.trust.Store(nil)
	if noTruststore != nil {
		// As text, or a missing store would pass for a missing file on the cluster.
		err = fmt.Errorf("%w; Hadoop's truststore is not used: %s", err, noTruststore.Error())
	}
	return nil, err
}

// loadTrust trusts the system's authorities if it fails, since a stock ssl-client.xml may name a store that was never made.
func (t *kmsTransport) loadTrust() (*tls.Config, error) {
	if known := t.trust.Load(); known != nil {
		return known, nil
	}
	trust, config := tlsconf.Trust{Log: t.settings.Log}, &tls.Config{}
	store, err := t.site.truststore(t.settings.System)
	if store.Path != "" {
		trust.Certificates, err = store.Authorities()
	}
	trust.VerifyServers(config)
	t.trust.Store(config)
	return config, err
}

func (t *kmsTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && request.Header.Get("Authorization") != "" {
		// The Kerberos library would try again without end.
		return nil, errors.New("the server refuses the Kerberos ticket")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKMSReply))
	if err == nil && response.StatusCode == http.StatusOK && request.Method == http.MethodPost {
		body, err = t.standInForLongKey(body)
	}
	if err != nil {
		return nil, err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

func (t *kmsTransport) standInForLongKey(body []byte) ([]byte, error) {
	var reply struct {
		Material string `json:"material"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return nil, errors.New("the reply is not that of a key management server")
	}
	key, err := base64.RawURLEncoding.DecodeString(reply.Material)
	if err == nil {
		_, err = aes.NewCipher(key)
	}
	if err != nil {
		return nil, fmt.Errorf("the reply holds no AES key: %w", err)
	}
	if len(key) == aes.BlockSize {
		return body, nil
	}
	standIn := make([]byte, aes.BlockSize)
	_, _ = rand.Read(standIn) // It never fails.
	t.mu.Lock()
	defer t.mu.Unlock()
	t.longKeys[string(standIn)] = key
	reply.Material = base64.RawURLEncoding.EncodeToString(standIn)
	return json.Marshal(reply)
}

// restoreKey gives a file that has just been opened its real key, if it has a stand-in.
func restoreKey[File hdfs.FileWriter | hdfs.FileReader](t *kmsTransport, file *File) error {
	key, err := privateField[[]byte](file, "enc", "key")
	if key == nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if long, ok := t.longKeys[string(*key)]; ok {
		delete(t.longKeys, string(*key))
		*key = long
	}
	return nil
}
