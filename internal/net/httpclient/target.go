package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/secret"
)

// Options is the keys that shape a sink's requests, to embed in its options.
type Options struct {
	Compression string                  `key:"compression" default:"none" oneof:"none gzip" help:"How to compress each request."`
	Headers     map[string]flume.Secret `key:"headers.*" help:"A header for every request, as in headers.Authorization. Its value is never shown."`
	TLS
}

// Target is an endpoint, with all that goes into each request to it. It is not for concurrent use.
type Target struct {
	Client *Client
	URL    URL
	Header http.Header

	secrets secret.List
	gzip    bool
	packed  []byte
}

// Target belongs in a sink's constructor, and reports any problem with the keys to env.Config.
// Of settings it takes the endpoint, the timeouts and MaxReply. The user's headers replace those in header.
func (o Options) Target(settings Settings, header http.Header, env *flume.Env) *Target {
	// Flume's http sink uses the JVM's own TLS, which has the process's keystore but none of the flume.ssl properties.
	if settings.Endpoint.isHTTPS() {
		o.Keystore = cmp.Or(o.Keystore, tlsconf.GlobalKeystore(env.System).Path)
	}
	// Flume's http sink ignores these keys, so they are no error.
	for _, key := range o.unusedStores(settings.Endpoint) {
		env.Config.Warnf(key, "is not used, and connections are not encrypted, unless endpoint begins with https://")
	}
	secure, err := o.config(settings.Endpoint, &tls.Config{}, env)
	if err != nil {
		env.Config.Fail(err)
	}
	settings.TLS, settings.Proxies, settings.Metrics = secure, Proxies(env.System), env.Metrics
	t := &Target{Client: New(settings), URL: settings.Endpoint, Header: header.Clone(), gzip: o.Compression == "gzip"}
	own := o.header(env.Config.Sub("headers"))
	maps.Copy(t.Header, own)
	t.secrets = secretsOf(t.URL, own)
	if t.gzip {
		t.Header.Set("Content-Encoding", "gzip")
	}
	return t
}

func (o Options) header(keys flume.Config) http.Header {
	reserved := []string{"Connection", "Content-Length", "Trailer", "Transfer-Encoding", "Upgrade"}
	if o.Compression == "gzip" {
		reserved = append(reserved, "Content-Encoding")
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(o.Headers)) {
		switch value, canonical := string(o.Headers[name]), http.CanonicalHeaderKey(name); {
		case !httpguts.ValidHeaderFieldName(name):
			keys.Errorf(name, "is not a name that an HTTP header can have")
		case !httpguts.ValidHeaderFieldValue(value), canonical == "Host" && !httpguts.ValidHostHeader(value):
			keys.Errorf(name, "holds a character that this HTTP header cannot")
		case slices.Contains(reserved, canonical):
			keys.Errorf(name, "is a header that the sink sets itself")
		case header[canonical] != nil:
			keys.Errorf(name, "is also set in another letter case")
		default:
			header.Set(name, value)
		}
	}
	return header
}

// Post is Client.Post to the target.
func (t *Target) Post(ctx context.Context, body []byte) (Reply, error) {
	if t.gzip {
		t.packed = compress.Gzip(t.packed[:0], body)
		body = t.packed
	}
	return t.Client.Post(ctx, t.URL, t.Header, body)
}
