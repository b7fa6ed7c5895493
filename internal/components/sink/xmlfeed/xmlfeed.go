// Package xmlfeed is the sink that posts documents as a search appliance's XML feed.
package xmlfeed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"regexp"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/net/httpclient"
)

// Spec describes the type.
var Spec = flume.Define(flume.Info{
	Name: "xmlfeed",
	Help: "Posts events as the XML feed of the search-appliance connector manager, one record each. " +
		"An event needs a url or docid header; its action, mimetype and timestamp headers are honoured, and the rest become metadata.",
}, build)

const metadataAndURL = "metadata-and-url"

type options struct {
	Endpoint        httpclient.URL `key:"endpoint" alias:"url" required:"true" help:"The URL to post to, such as http://search.example.com:19900. Without a path it gets /xmlfeed."`
	Datasource      string         `key:"datasource" required:"true" help:"The feed's name: a letter or _, then letters, digits, _ and -."`
	FeedType        string         `key:"feedtype" alias:"feedType" default:"incremental" oneof:"incremental metadata-and-url" help:"incremental sends the content; metadata-and-url leaves the server to fetch each url."`
	ContentEncoding string         `key:"contentEncoding" default:"base64binary" oneof:"base64binary base64compressed" help:"base64compressed puts the content through zlib first."`
	BatchSize       int            `key:"batchSize" default:"500" min:"1" help:"The most events in one take."`
	MaxFeedSize     int            `key:"maxFeedSize" default:"10485760" min:"1" unit:"bytes" help:"A larger batch is sent as several feeds. One record may exceed it."`
	MaxDocumentSize int            `key:"maxDocumentSize" default:"31457280" min:"1" unit:"bytes" help:"An event with more content is rejected."`
	httpclient.Connection
}

type sink struct {
	flume.Stateless
	encoder
	client *httpclient.Client
	// records is those of the feed being built, and indexes the events that they stand for.
	records []byte
	indexes []int
}

func build(o options, env *flume.Env) (flume.Sink, error) {
	if !regexp.MustCompile(`^[A-Za-z_][\w-]*$`).MatchString(o.Datasource) {
		env.Config.Errorf("datasource", "%q must be a letter or _, then letters, digits, _ and -", o.Datasource)
	}
	o.Endpoint = o.Endpoint.OrPath("xmlfeed")
	client, err := o.Client(o.Endpoint, 0, env)
	return &sink{encoder: encoder{options: o}, client: client}, err
}

func (s *sink) Batching() flume.Batching { return flume.Batching{Size: s.BatchSize} }

func (s *sink) Close(context.Context) error {
	s.client.Close()
	return nil
}

// Write stops at the first feed that fails, so that a retry keeps the order of a document's changes.
func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	var failed flume.EventErrors
	s.records, s.indexes = s.records[:0], s.indexes[:0]
	var err error
	for i, e := range events {
		if reason := s.check(e); reason != nil {
			failed = append(failed, flume.EventError{Index: i, Err: reason, Rejected: true})
			continue
		}
		if err == nil {
			err = s.add(ctx, e)
		}
		s.indexes = append(s.indexes, i)
	}
	if err == nil && len(s.indexes) > 0 {
		err = s.post(ctx, s.records)
	}
	if err != nil {
		for _, i := range s.indexes {
			failed = append(failed, flume.EventError{Index: i, Err: err})
		}
	}
	return failed.OrNil()
}

// add appends a record, and posts those before it if it does not fit with them.
func (s *sink) add(ctx context.Context, e flume.Event) error {
	before := len(s.records)
	s.records = s.appendRecord(s.records, e)
	if before == 0 || len(s.records) <= s.MaxFeedSize {
		return nil
	}
	if err := s.post(ctx, s.records[:before]); err != nil {
		return err
	}
	s.records, s.indexes = slices.Delete(s.records, 0, before), s.indexes[:0]
	return nil
}

func (s *sink) post(ctx context.Context, records []byte) error {
	var body bytes.Buffer
	body.Grow(len(records) + 2<<10)
	form := multipart.NewWriter(&body)
	err := errors.Join(form.WriteField("datasource", s.Datasource), form.WriteField("feedtype", s.FeedType))
	if err == nil {
		_, err = form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {`form-data; name="data"`}, "Content-Type": {"text/xml"}})
	}
	// A part's content goes to the form's writer unchanged.
	s.writeFeed(&body, records)
	if err = errors.Join(err, form.Close()); err != nil {
		return err
	}
	reply, err := s.client.Post(ctx, s.Endpoint, http.Header{"Content-Type": {form.FormDataContentType()}}, body.Bytes())
	if err != nil {
		return err
	}
	if answer := bytes.TrimSpace(reply.Body); reply.Status != http.StatusOK || string(answer) != "Success" {
		return fmt.Errorf("%s answered %s, %.200q, and not Success", s.Endpoint, reply.StatusText(), answer)
	}
	return nil
}
