package http

import (
	"context"

	"flume-agent/flume"
	"flume-agent/internal/net/httpbatch"
	"flume-agent/internal/net/httpclient"
)

// batchSink posts many events a request. It is also its poster's format.
type batchSink struct {
	*httpbatch.Poster
	rules
	accounts
	layout layout

	// records is the events of a Write that can be sent, as the layout wants them, and origins is their indexes.
	records []flume.Event
	origins []int
}

func (s *batchSink) Write(ctx context.Context, events []flume.Event) error {
	var failed flume.EventErrors
	s.records, s.origins = s.records[:0], s.origins[:0]
	for i, e := range events {
		switch record, err := s.layout.record(e.Body); {
		case err != nil:
			failed = append(failed, flume.EventError{Index: i, Err: err, Rejected: true})
		case len(record) == 0:
			s.drop(emptyBody)
		default:
			s.records, s.origins = append(s.records, flume.Event{Body: record}), append(s.origins, i)
		}
	}
	defer clear(s.records)
	for _, verdict := range s.Post(ctx, s.records) {
		verdict.Index = s.origins[verdict.Index]
		failed = append(failed, verdict)
	}
	return failed.OrNil()
}

func (s *batchSink) Append(dst []byte, records []flume.Event) []byte {
	return s.layout.join(dst, records)
}

// Judge gives up on no event but one that has been refused alone.
func (s *batchSink) Judge(reply httpclient.Reply, _, count int) httpbatch.Verdict {
	v := s.judge(reply.Status)
	switch {
	case httpbatch.Mendable(reply.Status), v.rollback && !v.permanent:
		return httpbatch.Verdict{Fate: httpbatch.Retry}
	case !v.success && count > 1:
		return httpbatch.Verdict{Fate: httpbatch.Refused}
	}
	if v.count {
		s.successes.Add(int64(count))
	}
	if !v.success {
		if v.rollback || s.deadLetters {
			return httpbatch.Verdict{Fate: httpbatch.Refused}
		}
		s.drop("the server answered " + reply.StatusText())
	}
	return httpbatch.Verdict{Fate: httpbatch.Delivered}
}
