package httpclient

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// longestRetryAfter keeps a mistaken reply, or a wrong clock, from stopping a flow for hours.
const longestRetryAfter = 5 * time.Minute

// Reply is a server's answer.
type Reply struct {
	Status int
	Header http.Header
	// Body is cut at Settings.MaxReply.
	Body []byte
}

// StatusText returns the status as in "503 Service Unavailable".
func (r Reply) StatusText() string {
	return strings.TrimSpace(strconv.Itoa(r.Status) + " " + http.StatusText(r.Status))
}

// httpsOnly is how Go's server, nginx and the http source begin their answer to plain HTTP on a TLS port.
// Further on, an answer may quote an event that holds the same words.
var httpsOnly = []string{
	"Client sent an HTTP request to an HTTPS server",
	"<html>\r\n<head><title>400 The plain HTTP request was sent to HTTPS port",
	"This port takes HTTPS only",
}

// WantsHTTPS reports whether the reply is a 400 that blames the endpoint's scheme.
func (r Reply) WantsHTTPS() bool {
	return r.Status == http.StatusBadRequest && slices.ContainsFunc(httpsOnly, func(words string) bool { return bytes.HasPrefix(r.Body, []byte(words)) })
}

// RetryAfter returns how long the server asks to be left alone, or 0.
func (r Reply) RetryAfter() time.Duration {
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(r.Header.Get("Date")) // The server's clock need not agree with ours.
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), longestRetryAfter)
}
