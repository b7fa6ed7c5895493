// Package httpbatch posts a sink's events in batches. It cuts them into requests, halves a refused
// request until the event at fault stands alone, and honours Retry-After. A sink gives it a Format.
package httpbatch

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/httpclient"
)

// Limits is the keys that bound a request, to embed in a sink's options beside httpclient.Options.
type Limits struct {
	BatchSize      int `key:"batchSize" default:"1000" min:"1" help:"The most events in one request."`
	MaxRequestSize int `key:"maxRequestSize" default:"4194304" min:"1" unit:"bytes" help:"The largest request, before compression. An event that is larger goes alone."`
}

// Poster has the methods of a flume.Sink.
type Poster struct {
	flume.Stateless
	target *httpclient.Target
	format Format
	limits Limits
	window window
	body   []byte

	// Until resume, every Write fails with held, and sends nothing.
	resume time.Time
	held   error
}

// New returns a poster that has not connected yet.
func New(target *httpclient.Target, limits Limits, format Format) *Poster {
	return &Poster{target: target, format: format, limits: limits, window: newWindow(limits.BatchSize)}
}

// Batching asks for batchSize events.
func (p *Poster) Batching() flume.Batching { return flume.Batching{Size: p.limits.BatchSize} }

// Close closes the kept-alive connections.
func (p *Poster) Close(context.Context) error {
	p.target.Client.Close()
	return nil
}

// Write is Post, as a sink's method.
func (p *Poster) Write(ctx context.Context, events []flume.Event) error {
	return p.Post(ctx, events).OrNil()
}

// Post sends events in order, and returns a verdict on each that was not delivered. It
// ends at the first request that is to be sent again, so that no later event overtakes it.
func (p *Poster) Post(ctx context.Context, events []flume.Event) (failed flume.EventErrors) {
	for first := 0; first < len(events); {
		count := p.encode(events[first:])
		reply, fate, err := p.send(ctx, first, count)
		switch {
		case fate == Retry:
			return append(failed, flume.Verdicts(err, first, len(events))...)
		case fate == Delivered:
			p.window.delivered(count)
		case count > 1:
			p.window.refused(count, reply.Status == http.StatusRequestEntityTooLarge)
			continue
		default:
			p.window.found()
			failed = append(failed, flume.EventError{Index: first, Err: err, Rejected: true})
		}
		first += count
	}
	return failed
}

// encode makes the next request of the first few events, and returns how many it holds.
func (p *Poster) encode(events []flume.Event) (count int) {
	// The bodies alone are a guess, which the format's own bytes may prove too high.
	size := 0
	for _, e := range events[:min(len(events), p.window.size)] {
		size += len(e.Body)
		if count > 0 && size > p.limits.MaxRequestSize {
			break
		}
		count++
	}
	for {
		p.body = p.format.Append(p.body[:0], events[:count])
		if count == 1 || len(p.body) <= p.limits.MaxRequestSize {
			return count
		}
		count = max(1, int(int64(count)*int64(p.limits.MaxRequestSize)/int64(len(p.body))))
	}
}

func (p *Poster) send(ctx context.Context, first, count int) (httpclient.Reply, Fate, error) {
	// To sleep here would hold up a stop, a reload and a failover. The runner comes back by itself.
	if time.Now().Before(p.resume) {
		return httpclient.Reply{}, Retry, p.held
	}
	reply, err := p.target.Post(ctx, p.body)
	if err != nil {
		return reply, Retry, err
	}
	if reply.WantsHTTPS() {
		return reply, Retry, Refusal{Endpoint: p.target.URL, Status: reply.Status, Detail: "this port takes only https://"}
	}
	verdict := p.format.Judge(reply, first, count)
	if verdict.Fate == Delivered {
		return reply, Delivered, nil
	}
	err = Refusal{Endpoint: p.target.URL, Status: reply.Status, Detail: verdict.Detail}
	if verdict.Fate == Refused && !Mendable(reply.Status) {
		return reply, Refused, err
	}
	if wait := reply.RetryAfter(); wait > 0 {
		err = fmt.Errorf("%w, and asked for a pause of %v", err, wait.Round(time.Second))
		p.resume, p.held = time.Now().Add(wait), err
	}
	return reply, Retry, err
}
