package http

import (
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/java/plugin"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/net/httpserver"
)

// handler is a format of request.
type handler interface {
	flume.Lifecycle
	body() httpserver.BodyRules
	// guessEvents sizes the batch, so that it can be a recycled one.
	guessEvents(body []byte) int
	// addEvents may change body, and cut events out of it. It charges what else it allocates to meter.
	addEvents(batch *flume.Batch, request *http.Request, body []byte, meter *httpserver.Meter) error
}

// charsetOf returns the charset that a request names, or "".
func charsetOf(request *http.Request) string {
	_, parameters, _ := mime.ParseMediaType(request.Header.Get("Content-Type")) // A malformed type names none.
	return parameters["charset"]
}

// bookkeepingLimit bounds the memory that a request's events take besides their text, which may be a byte or two.
func bookkeepingLimit(l httpserver.Limits) int { return max(l.MaxRequestSize, 1<<20) }

type handlerOptions struct {
	Name          string   `key:"handler" default:"json" help:"json (org.apache.flume.source.http.JSONHandler) for an array of events, lines for one event a line of text or NDJSON, or blob (org.apache.flume.source.http.BLOBHandler, org.apache.flume.sink.solr.morphline.BlobHandler) for one event a request. Any other class is run as a Java HTTPSourceHandler."`
	Mandatory     []string `key:"handler.mandatoryParameters" sep:"," help:"Query parameters that the blob handler demands."`
	MaxBlobLength *int     `key:"handler.maxBlobLength" min:"1" unit:"bytes" help:"The largest blob, in place of maxEventSize and maxRequestSize."`
}

func (o handlerOptions) build(l httpserver.Limits, env *flume.Env, java *jvm.Host) (handler, error) {
	blob := blobHandler{mandatory: o.Mandatory, limit: l.EventLimit()}
	if o.MaxBlobLength != nil {
		blob.limit = httpserver.Limit{Key: "handler.maxBlobLength", Bytes: *o.MaxBlobLength}
	} else if l.MaxRequestSize < l.MaxEventSize {
		blob.limit = l.RequestLimit()
	}
	switch strings.ToLower(o.Name) {
	case "json", "org.apache.flume.source.http.jsonhandler":
		return jsonHandler{Limits: l, log: env.Log}, nil
	case "lines":
		return linesHandler{Limits: l}, nil
	case "org.apache.flume.source.http.blobhandler":
		return blob, nil
	case "blob", "org.apache.flume.sink.solr.morphline.blobhandler":
		blob.keepType = true
		return blob, nil
	}
	naming := plugin.Naming{Host: java, Env: env, Keys: env.Config.Sub("handler"), BuiltIn: []string{"json", "lines", "blob"}}
	if !registry.MayBeJava(o.Name, naming.BuiltIn) {
		return nil, flume.Invalidf("handler", "unknown handler %q; the handlers are json, lines, blob and Java classes", o.Name)
	}
	class, err := plugin.NewHandler(naming)
	if err != nil {
		return nil, &flume.KeyError{Key: "handler", Err: err}
	}
	return javaHandler{class, l.RequestLimit()}, nil
}

// blobHandler makes one event of a request, with the query's parameters as its headers.
type blobHandler struct {
	flume.Stateless
	limit     httpserver.Limit
	mandatory []string
	keepType  bool
}

func (h blobHandler) body() httpserver.BodyRules { return httpserver.BodyRules{Limit: h.limit} }

func (blobHandler) guessEvents([]byte) int { return 1 }

func (h blobHandler) addEvents(batch *flume.Batch, request *http.Request, body []byte, _ *httpserver.Meter) error {
	// Go takes a semicolon for a mistaken separator; to Flume it is text.
	parameters, err := url.ParseQuery(strings.ReplaceAll(request.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return fmt.Errorf("invalid query: %w", err)
	}
	for _, name := range h.mandatory {
		if !parameters.Has(name) {
			return fmt.Errorf("the query lacks the parameter %q", name)
		}
	}
	if contentType := request.Header.Get("Content-Type"); h.keepType && contentType != "" {
		parameters.Add("Content-Type", contentType)
	}
	headers := batch.NewHeaders(len(parameters))
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		headers = append(headers, flume.Header{Key: name, Value: parameters.Get(name)})
	}
	batch.Add(headers, body)
	return nil
}
