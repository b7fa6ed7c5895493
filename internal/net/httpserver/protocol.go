package httpserver

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
)

// Protocol is what differs between HTTP sources. Its methods, but for Open and Close, are called concurrently.
// An error of Admit or Decode is answered with 400, unless it is a StatusError or a Limit, or comes from the Meter.
// It is also logged, so it must not quote the body.
type Protocol interface {
	flume.Lifecycle
	// Admit judges the method, path and headers of a request that has passed the login, before its body is read.
	Admit(r *http.Request) (BodyRules, error)
	// Decode returns the events as a View of r.Memory, or nil on an error,
	// and the body of the 200 that is sent once the channels have them all.
	Decode(r Request) (*flume.Batch, Reply, error)
	// Explain returns the body that goes with any other status.
	Explain(r *http.Request, why error) Reply
}

// Request is a request whose body has been read.
type Request struct {
	*http.Request
	// Content is the body. A protocol may change it, and cut events out of it.
	Content []byte
	// Memory owns Content.
	Memory *flume.Batch
	// Meter is to be charged with what else the protocol allocates.
	Meter *Meter
}

// Reply is the body of an answer. It may be empty.
type Reply struct {
	ContentType string
	Body        []byte
}

// Text returns an error as a line of plain text.
func Text(why error) Reply {
	return Reply{"text/plain; charset=utf-8", []byte(why.Error() + "\n")}
}

// StatusError is a refusal with a status of the protocol's choice.
type StatusError struct {
	Status int
	Err    error
}

func (e StatusError) Error() string { return e.Err.Error() }
func (e StatusError) Unwrap() error { return e.Err }

// methods are those that a protocol takes. As an error, it says that another was used.
type methods []string

func (m methods) Error() string { return fmt.Sprint("events are taken by ", strings.Join(m, " or ")) }

// CheckMethod returns an error that is answered with 405, unless the request's method is one of those allowed.
func CheckMethod(r *http.Request, allowed ...string) error {
	if slices.Contains(allowed, r.Method) {
		return nil
	}
	return methods(slices.Clone(allowed))
}

func (s *Server) statusOf(err error) int {
	switch chosen, ok := errors.AsType[StatusError](err); {
	case ok:
		return chosen.Status
	case errors.As(err, new(methods)):
		return http.StatusMethodNotAllowed
	case errors.As(err, new(Limit)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable
	case errors.Is(err, errEncoding):
		return http.StatusUnsupportedMediaType
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, tcpserver.ErrEvicted):
		return s.settings.TimeoutStatus
	default:
		return http.StatusBadRequest
	}
}
