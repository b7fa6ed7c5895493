package httpbatch

import (
	"fmt"
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/net/httpclient"
)

// Format is what differs between the sinks that post batches.
type Format interface {
	// Append appends the body of a request for one or more events. It may be given an event several times.
	Append(dst []byte, events []flume.Event) []byte
	// Judge reads the reply to a request for count events, from the index first on, of those given to Write.
	Judge(reply httpclient.Reply, first, count int) Verdict
}

// Verdict is what a reply means.
type Verdict struct {
	Fate Fate
	// Detail may add the server's reason to the error. It must not quote an event.
	Detail string
}

// Fate is what becomes of a request's events.
type Fate int

const (
	// Retry has them sent again, after any Retry-After.
	Retry Fate = iota
	// Delivered commits them.
	Delivered
	// Refused blames their size or content. The request is halved, and an event that is refused alone is rejected.
	// With a Mendable status it counts as Retry.
	Refused
)

// Mendable reports whether a status blames the endpoint, the login or the pace, and so no event.
func Mendable(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusProxyAuthRequired, http.StatusTooManyRequests:
		return true
	default:
		return status/100 == 3
	}
}

// Refusal is the error of a request that was answered, but not delivered.
type Refusal struct {
	Endpoint httpclient.URL
	Status   int
	Detail   string
}

func (r Refusal) Error() string {
	text := fmt.Sprintf("%s answered %s", r.Endpoint, httpclient.Reply{Status: r.Status}.StatusText())
	if r.Detail != "" {
		text += ": " + r.Detail
	}
	return text
}
