package http

import (
	"net/http"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/httpserver"
)

// protocol takes requests on any path, and leaves their format to a handler.
type protocol struct{ handler }

func (p protocol) Admit(r *http.Request) (httpserver.BodyRules, error) {
	return p.body(), httpserver.CheckMethod(r, http.MethodGet, http.MethodPost)
}

func (p protocol) Decode(r httpserver.Request) (*flume.Batch, httpserver.Reply, error) {
	events := p.guessEvents(r.Content)
	if err := r.Meter.Charge(events * wire.EventCost); err != nil {
		return nil, httpserver.Reply{}, err
	}
	batch := r.Memory.View(events)
	if err := p.addEvents(batch, r.Request, r.Content, r.Meter); err != nil {
		batch.Release()
		return nil, httpserver.Reply{}, err
	}
	return batch, httpserver.Reply{}, nil
}

func (protocol) Explain(_ *http.Request, why error) httpserver.Reply {
	return httpserver.Text(why)
}
