package elasticsearch

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"flume-agent/flume"
	"flume-agent/internal/net/httpbatch"
	"flume-agent/internal/net/httpclient"
)

// sendAll posts items in order, and gives up at the first request that fails as a whole.
func (s *sink) sendAll(ctx context.Context, items []*item) {
	s.sending, s.encoded = items, s.encoded[:0]
	for _, it := range items {
		s.encoded = append(s.encoded, flume.Event{Body: s.body[it.start:it.end]})
	}
	for _, verdict := range s.Post(ctx, s.encoded) {
		items[verdict.Index].err, items[verdict.Index].rejected = verdict.Err, verdict.Rejected
	}
}

// Append joins items that are already encoded.
func (*sink) Append(dst []byte, encoded []flume.Event) []byte {
	for _, e := range encoded {
		dst = append(dst, e.Body...)
	}
	return dst
}

// Judge calls a request delivered once it has a result for each item, and leaves their own failures in the items.
func (s *sink) Judge(reply httpclient.Reply, first, count int) httpbatch.Verdict {
	if reply.Status == http.StatusRequestEntityTooLarge {
		return httpbatch.Verdict{Fate: httpbatch.Refused}
	}
	text := string(reply.Body)
	if reply.Status != http.StatusOK {
		return httpbatch.Verdict{Fate: httpbatch.Retry, Detail: describe(gjson.Get(text, "error"))}
	}
	results := gjson.Get(text, "items").Array()
	if !gjson.Valid(text) || len(results) != count {
		return httpbatch.Verdict{Fate: httpbatch.Retry, Detail: fmt.Sprintf("the reply is not that of the bulk API to %d items", count)}
	}
	for i, result := range results {
		if repeated := s.sending[first+i].judge(result); repeated {
			s.repeats.Add(1)
		}
	}
	return httpbatch.Verdict{Fate: httpbatch.Delivered}
}
