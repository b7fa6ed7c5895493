package http

import (
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin"
)

// javaHandler is an HTTPSourceHandler of the user's.
type javaHandler struct {
	plugin.Handler
	limit limit
}

// body leaves a Content-Encoding to the plugin, as Flume does.
func (h javaHandler) body() bodyRules { return bodyRules{limit: h.limit, raw: true} }

func (javaHandler) guessEvents([]byte) int { return 1 }

func (h javaHandler) addEvents(batch *flume.Batch, request *http.Request, body []byte, meter *meter) error {
	// The body is copied once on its way to the JVM, and comes back as events.
	if err := meter.charge(2 * len(body)); err != nil {
		return err
	}
	return h.AddEvents(meter.ctx, batch, request, body)
}
