package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"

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
		if repeated := items[i].judge(result); repeated {
			s.repeats.Add(1)
		}
	}
	return nil
}

func (s *sink) refusal(reply httpclient.Reply) error {
	if cause := gjson.GetBytes(reply.Body, "error"); cause.Exists() {
		return fmt.Errorf("%s answered %s: %s", s.url, reply.StatusText(), describe(cause))
	}
	return fmt.Errorf("%s answered %s", s.url, reply.StatusText())
}
