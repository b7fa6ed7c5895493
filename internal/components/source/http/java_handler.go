package http

import (
	"errors"
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin"
	"flume-agent/internal/net/httpserver"
)

// javaHandler is an HTTPSourceHandler of the user's.
type javaHandler struct {
	plugin.Handler
	limit httpserver.Limit
}

// body leaves a Content-Encoding to the plugin, as Flume does.
func (h javaHandler) body() httpserver.BodyRules {
	return httpserver.BodyRules{Limit: h.limit, Raw: true}
}

func (javaHandler) guessEvents([]byte) int { return 1 }

func (h javaHandler) addEvents(batch *flume.Batch, request *http.Request, body []byte, meter *httpserver.Meter) error {
	// The body is copied once on its way to the JVM, and comes back as events.
	if err := meter.Charge(2 * len(body)); err != nil {
		return err
	}
	err := h.AddEvents(meter.Context(), batch, request, body)
	if refusal, ok := errors.AsType[plugin.StatusError](err); ok {
		return httpserver.StatusError{Status: refusal.Status, Err: err}
	}
	return err
}
