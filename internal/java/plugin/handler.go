package plugin

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/routine"
)

// The outcomes of HandlerPlugin.java that have no events.
const (
	badRequest = 1
	busy       = 2
)

// Handler is an HTTPSourceHandler. It is a flume.Lifecycle.
type Handler struct{ *supervisor }

// NewHandler checks the class.
func NewHandler(n Naming) (Handler, error) {
	p, err := n.check(jvm.Handler)
	return Handler{newSupervisor(p, n.Env)}, err
}

// StatusError is a failure with the status that Flume answers it with.
type StatusError struct {
	Status int
	error
}

// AddEvents adds the events that the plugin makes of a request. Its error is a StatusError.
func (h Handler) AddEvents(ctx context.Context, batch *flume.Batch, request *http.Request, body []byte) error {
	ctx, cancel := routine.Either(ctx, h.host.Late())
	defer cancel()
	session, err := h.sessionSoon(ctx)
	if err != nil {
		return StatusError{http.StatusServiceUnavailable, err}
	}
	reply, err := session.Call(describe(request).Bytes(body)).Wait(ctx)
	if _, threw := errors.AsType[*jvm.Exception](err); threw {
		return StatusError{http.StatusInternalServerError, h.threw(err)}
	} else if err != nil {
		return StatusError{http.StatusServiceUnavailable, h.threw(err)}
	}
	defer reply.Memory.Release()
	switch reply.Int() {
	case badRequest:
		return StatusError{http.StatusBadRequest, errors.New(reply.Text())}
	case busy:
		return StatusError{http.StatusServiceUnavailable, errors.New(h.Class + " has too many requests in hand")}
	}
	reply.CopyEvents(batch, nil)
	if err := reply.Err(); err != nil {
		return StatusError{http.StatusInternalServerError, err}
	}
	return nil
}

// describe gives all of a request but its body, as ServletRequest.java reads it.
func describe(r *http.Request) *jvm.Message {
	scheme, port := "http", 80
	if r.TLS != nil {
		scheme, port = "https", 443
	}
	local := ""
	if address, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		local = address.String()
	}
	m := jvm.NewMessage().Text(r.Method).Text(r.Proto).Text(scheme).Text(r.URL.EscapedPath()).Text(r.URL.Path).Text(r.URL.RawQuery)
	for _, address := range []url.URL{{Host: r.Host}, {Host: local}, {Host: r.RemoteAddr}} {
		number, err := strconv.Atoi(address.Port())
		if err != nil {
			number = port
		}
		m.Text(address.Hostname()).Int(number)
	}
	headers := maps.Clone(r.Header)
	headers["Host"] = []string{r.Host}
	m.Long(r.ContentLength).Int(len(headers))
	for name, values := range headers {
		m.Text(name).Texts(values)
	}
	return m
}
