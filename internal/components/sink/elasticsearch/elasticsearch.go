// Package elasticsearch is the sink for the bulk API of Elasticsearch and OpenSearch.
package elasticsearch

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/escape"
	"flume-agent/internal/java/javatime"
	"flume-agent/internal/net/httpbatch"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/observe/metrics"
)

// Spec describes the type.
var Spec = flume.Define(flume.Info{
	Name:    "elasticsearch",
	Aliases: []string{"opensearch"},
	Help: "Indexes events through the bulk API of Elasticsearch or OpenSearch. An event with a docid header replaces " +
		"the document of that id, or deletes it if its action header is delete, so repeats are harmless. " +
		"Items that the server cannot take now are sent again; one that does not fit the mapping is rejected alone.",
}, build)

type options struct {
	Endpoint       httpclient.URL   `key:"endpoint" alias:"url" required:"true" help:"The cluster's address, such as https://search.example.com:9200."`
	Index          *escape.Template `key:"index" alias:"indexName" required:"true" help:"The index, alias or data stream, with the hdfs sink's escapes. The result is put in lower case."`
	TimeZone       javatime.Zone    `key:"timeZone" help:"The zone of the time escapes; the local one if unset."`
	UseLocalTime   bool             `key:"useLocalTimeStamp" default:"false" help:"Fill time escapes from the clock, not from the timestamp header."`
	Pipeline       string           `key:"pipeline" help:"The ingest pipeline to run the documents through."`
	Format         string           `key:"format" default:"auto" oneof:"auto text" help:"auto indexes a body that is a JSON object as its fields, and any other as message. text treats JSON like any other."`
	HeadersField   string           `key:"headersField" default:"headers" help:"The field that gets the event's headers."`
	IncludeHeaders bool             `key:"includeHeaders" default:"true" help:"Whether the document gets the headers."`
	ExactlyOnce    bool             `key:"exactlyOnce" default:"false" help:"Give each event without a docid header an id of the sink's own, so that a resend makes no second document. It needs a file channel, and slows the cluster's indexing."`

	BatchSize      int `key:"batchSize" default:"1000" min:"1" help:"The most events in one take."`
	MaxRequestSize int `key:"maxRequestSize" default:"10485760" min:"1" unit:"bytes" help:"A larger batch is sent as several requests. One event may exceed it."`

	Username string       `key:"username" help:"The user, for basic authentication."`
	Password flume.Secret `key:"password" help:"The user's password."`
	APIKey   flume.Secret `key:"apiKey" help:"An API key, in its encoded form or as id:key."`
	httpclient.Connection
}

// maxReply leaves room for an error about every item of a large request.
const maxReply = 64 << 20

type sink struct {
	options
	*httpbatch.Poster
	env *flume.Env
	// queue is nil unless the sink makes ids.
	queue   flume.Queue
	repeats *atomic.Int64

	// body is the encoded events of a Write, and items says what is in it.
	body       []byte
	items      []item
	identities []identity
	// sending is the items that the poster has in hand, as encoded.
	sending []*item
	encoded []flume.Event
	// index is the last expansion of the index name, and quotedIndex its checked form.
	index       string
	quotedIndex []byte
}

func build(o options, env *flume.Env) (flume.Sink, error) {
	o.Index.Clock = escape.Clock{Zone: o.TimeZone.Location(), UseNow: o.UseLocalTime}
	for _, unknown := range o.Index.Unknown() {
		env.Config.Warnf("index", "%s is not an escape, and expands to nothing", unknown)
	}
	s := &sink{options: o, env: env}
	target := &httpclient.Target{URL: o.Endpoint, Header: http.Header{"Content-Type": {"application/x-ndjson"}}}
	if !strings.HasSuffix(o.Endpoint.Path(), "/_bulk") {
		target.URL = o.Endpoint.JoinPath("_bulk")
	}
	if !strings.Contains(o.Index.String(), "%") {
		if err := s.checkIndex(o.Index.String()); err != nil {
			env.Config.Errorf("index", "%v", err)
		}
	}
	if err := o.authorize(target.Header); err != nil {
		env.Config.Fail(err)
	}
	env.Guarantee = o.guarantee()
	if o.ExactlyOnce {
		s.repeats = metrics.Repeats(env.Metrics)
		if !env.Durable {
			env.Config.Warnf("exactlyOnce", needsFileChannel)
		}
	}
	var err error
	target.Client, err = o.Client(o.Endpoint, maxReply, env)
	s.Poster = httpbatch.New(target, httpbatch.Limits{BatchSize: o.BatchSize, MaxRequestSize: o.MaxRequestSize}, s)
	return s, err
}

func (o options) authorize(header http.Header) error {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	switch key := string(o.APIKey); {
	case key != "" && o.Username != "":
		return flume.Invalidf("apiKey", "cannot be used together with username")
	case o.Password != "" && o.Username == "":
		return flume.Invalidf("password", "needs a username")
	case o.Username != "":
		header.Set("Authorization", "Basic "+encode(o.Username+":"+string(o.Password)))
	case strings.Contains(key, ":"):
		header.Set("Authorization", "ApiKey "+encode(key))
	case key != "":
		header.Set("Authorization", "ApiKey "+key)
	}
	return nil
}

func (s *sink) Open(context.Context) error {
	if s.ExactlyOnce {
		s.queue = s.env.Queue
		if s.queue == nil && s.env.Durable { // The constructor cannot tell a Kafka channel from a file channel.
			s.env.Log.Warn("exactlyOnce " + needsFileChannel)
		}
	}
	return nil
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	s.body, s.items = s.body[:0], s.items[:0]
	arrival := time.Now().UTC()
	for i, id := range s.identify(len(events)) {
		s.items = append(s.items, s.encode(events[i], id, time.Time{}))
	}
	sendable := make([]*item, 0, len(s.items))
	for i := range s.items {
		if s.items[i].err == nil {
			sendable = append(sendable, &s.items[i])
		}
	}
	s.sendAll(ctx, sendable)
	s.sendAll(ctx, s.addTimes(events, arrival))
	return failures(s.items).OrNil()
}

// addTimes encodes again the events that a data stream has refused for want of a time, and returns their items.
// A refusal says nothing of the next event, to which a pipeline may give a time of its own.
func (s *sink) addTimes(events []flume.Event, arrival time.Time) (dated []*item) {
	for i := range s.items {
		it := &s.items[i]
		if !it.needsTime {
			continue
		}
		*it = s.encode(events[i], it.own, arrival)
		if it.err == nil {
			dated = append(dated, it)
		}
	}
	return dated
}

// failures leaves out an event whose document a later one has since replaced or
// deleted: sending it again would bring back the older state.
func failures(items []item) flume.EventErrors {
	var failed flume.EventErrors
	var delivered map[documentKey]int
	for i, it := range items {
		if it.err == nil {
			continue
		}
		if delivered == nil {
			delivered = lastDelivered(items)
		}
		if it.key.id == "" || delivered[it.key] <= i {
			failed = append(failed, flume.EventError{Index: i, Err: it.err, Rejected: it.rejected})
		}
	}
	return failed
}

func lastDelivered(items []item) map[documentKey]int {
	last := map[documentKey]int{}
	for i, it := range items {
		if it.err == nil {
			last[it.key] = i
		}
	}
	return last
}
