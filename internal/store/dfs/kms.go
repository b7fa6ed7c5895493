package dfs

import (
	"bytes"
	"crypto/aes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/colinmarc/hdfs/v2"
)

const maxKMSReply = 1 << 20

// kmsTransport carries the library's calls to the key management server of an encryption zone.
//
// The library encrypts with a key of any length, but takes only one of 128 bits from the server. So for a
// longer key it is shown a stand-in, which restoreKey replaces before the file is read or written.
type kmsTransport struct {
	*http.Transport

	mu sync.Mutex
	// longKeys is by stand-in.
	longKeys map[string][]byte
}

// takeOverKMS gives the library's HTTP client the cluster's timeout and life.
func (c *cluster) takeOverKMS(client *hdfs.Client) (*kmsTransport, error) {
	own, err := privateField[*http.Client](client, "http")
	if err != nil {
		return nil, err
	}
	// Each file takes one call, so there is little to gain from a kept connection, whose deadline would pass.
	t := &kmsTransport{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: c.dial, DisableKeepAlives: true},
		longKeys:  map[string][]byte{},
	}
	(*own).Transport = t
	return t, nil
}

func (t *kmsTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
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
