package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"flume-agent/internal/net/httpclient"
)

var errTooLarge = errors.New("the server refuses a request of this size (413)")

// sendAll posts items in order, and gives up at the first request that fails as a whole.
func (s *sink) sendAll(ctx context.Context, items []*item) {
	for limit := s.MaxRequestSize; len(items) > 0; {
		n := 1
		for n < len(items) && items[n].end-items[0].start <= limit {
			n++
		}
		body := s.body[items[0].start:items[n-1].end]
		switch err := s.send(ctx, body, items[:n]); {
		case errors.Is(err, errTooLarge) && n > 1:
			limit = len(body) / 2
			continue
		case errors.Is(err, errTooLarge):
			items[0].err, items[0].rejected = err, true
		case err != nil:
			for _, it := range items {
				it.err = err
			}
			return
		}
		items = items[n:]
	}
}

func (s *sink) send(ctx context.Context, body []byte, items []*item) error {
	reply, err := s.client.Post(ctx, s.url, s.header, body)
	switch {
	case err != nil:
		return err
	case reply.Status == http.StatusRequestEntityTooLarge:
		return errTooLarge
	case reply.Status != http.StatusOK:
		return s.refusal(reply)
	}
	text := string(reply.Body)
	results := gjson.Get(text, "items").Array()
	if !gjson.Valid(text) || len(results) != len(items) {
		return fmt.Errorf("the reply of %s is not that of the bulk API to %d items", s.url, len(items))
	}
	for i, result := range results {
		items[i].rejected, items[i].err = judge(result)
	}
	return nil
}

func (s *sink) refusal(reply httpclient.Reply) error {
	if cause := gjson.GetBytes(reply.Body, "error"); cause.Exists() {
		return fmt.Errorf("%s answered %s: %s", s.url, reply.StatusText(), describe(cause))
	}
	return fmt.Errorf("%s answered %s", s.url, reply.StatusText())
}

// judge reads one item's result. Only a fault of the event itself rejects it; what an
// operator can put right, such as a missing right or a closed index, is retried.
func judge(result gjson.Result) (rejected bool, err error) {
	var action string
	result.ForEach(func(name, outcome gjson.Result) bool {
		action, result = name.Str, outcome
		return false
	})
	status := result.Get("status").Int()
	if status/100 == 2 || action == "delete" && status == http.StatusNotFound {
		return false, nil
	}
	cause := result.Get("error")
	rejected = status == http.StatusBadRequest && cause.Get("type").Str != "index_closed_exception" || status == http.StatusRequestEntityTooLarge
	return rejected, fmt.Errorf("status %d from index %s: %s", status, result.Get("_index").Str, describe(cause))
}

// describe leaves out the server's quotation of the document, since errors reach the status page.
func describe(cause gjson.Result) string {
	text := cause.Str
	if cause.IsObject() {
		text = cause.Get("type").Str + ": " + cause.Get("reason").Str
	}
	text, _, _ = strings.Cut(text, ". Preview of field's value")
	return fmt.Sprintf("%.500s", text)
}
