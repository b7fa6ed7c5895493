package http

import (
	"context"
	"fmt"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/routine"
)

const (
	// A pause grows by pauseStep with each reply in a row that asks for one.
	pauseStep, maxPause = time.Second, 5 * time.Second
	// maxAttempts ends a run of retries without backoff, so that the runner can fail over or stop.
	maxAttempts = 10
)

// singleSink posts one event a request, as Flume does.
type singleSink struct {
	flume.Stateless
	rules
	accounts
	target *httpclient.Target

	pause  time.Duration
	resume time.Time
}

// Batching asks for one event at a time, so that a crash repeats at most one request.
func (*singleSink) Batching() flume.Batching { return flume.Batching{Size: 1} }

func (s *singleSink) Close(context.Context) error {
	s.target.Client.Close()
	return nil
}

func (s *singleSink) Write(ctx context.Context, events []flume.Event) error {
	var failed flume.EventErrors
	for i, e := range events {
		if rejected, err := s.deliver(ctx, e.Body); err != nil {
			failed = append(failed, flume.EventError{Index: i, Err: err, Rejected: rejected})
		}
	}
	return failed.OrNil()
}

func (s *singleSink) deliver(ctx context.Context, body []byte) (rejected bool, err error) {
	if len(body) == 0 {
		s.drop(emptyBody)
		return false, nil
	}
	reply, v, err := s.post(ctx, body)
	if err != nil {
		return false, err
	}
	s.pause = min(s.pause+pauseStep, maxPause)
	if v.rollback || !v.backoff {
		s.pause = 0 // The runner paces retries.
	}
	s.resume = time.Now().Add(s.pause)
	if v.success && !v.rollback {
		return false, nil
	}
	refusal := fmt.Errorf("%s answered %s", s.target.URL, reply.StatusText())
	switch {
	case v.rollback:
		return v.permanent, refusal
	case s.deadLetters:
		return true, refusal
	}
	s.drop(refusal.Error())
	return false, nil
}

// post sends body, and again for as long as the rules ask for a retry without backoff.
func (s *singleSink) post(ctx context.Context, body []byte) (httpclient.Reply, verdict, error) {
	if wait := time.Until(s.resume); wait > 0 {
		routine.Sleep(ctx, wait)
	}
	for attempt := 1; ; attempt++ {
		reply, err := s.target.Post(ctx, body)
		if err != nil {
			return reply, verdict{}, err
		}
		v := s.judge(reply.Status)
		if v.count {
			s.successes.Add(1)
		}
		if !v.rollback || v.backoff || attempt == maxAttempts {
			return reply, v, nil
		}
	}
}
