package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/java/plugin"
	"flume-agent/internal/net/tcpserver"
)

// endpoint answers requests.
type endpoint struct {
	handler handler
	budget  *tcpserver.Budget
	timeout time.Duration
	env     *flume.Env
	faults  *atomic.Int64
}

func (e endpoint) serve(ctx context.Context, out flume.Output, w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost && r.Method != http.MethodGet {
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "events are taken by POST or GET", http.StatusMethodNotAllowed)
		return
	}
	reading, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	interrupt := func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) } // It fails only on a closed socket.
	meter := &meter{ctx: reading, claim: e.budget.NewClaim(interrupt)}
	defer meter.claim.Release()
	if batch, err := e.read(meter, r); err != nil {
		e.faults.Add(1)
		e.env.Metrics.Note(fmt.Errorf("request from %s: %w", r.RemoteAddr, err))
		e.env.Log.Warn("refused a request", zap.String("peer", r.RemoteAddr), zap.Error(err))
		refuse(w, statusOf(err), err)
	} else if err := out.Offer(ctx, batch, flume.AppendBatch); err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
	}
}

func (e endpoint) read(meter *meter, r *http.Request) (*flume.Batch, error) {
	memory := flume.NewBatch(0)
	defer memory.Release()
	body, err := meter.readBody(memory, r, e.handler.body())
	if err != nil {
		return nil, cmp.Or(meter.claim.Err(), err)
	}
	events := e.handler.guessEvents(body)
	if err := meter.charge(events * wire.EventCost); err != nil {
		return nil, err
	}
	batch := memory.View(events)
	if err := e.handler.addEvents(batch, r, body, meter); err != nil {
		batch.Release()
		return nil, err
	}
	return batch, nil
}

func statusOf(err error) int {
	switch ofPlugin, ok := errors.AsType[plugin.StatusError](err); {
	case ok:
		return ofPlugin.Status
	case errors.As(err, new(limit)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable
	case errors.Is(err, errEncoding):
		return http.StatusUnsupportedMediaType
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, tcpserver.ErrEvicted):
		return http.StatusRequestTimeout
	default:
		return http.StatusBadRequest
	}
}

func refuse(w http.ResponseWriter, status int, why error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, why.Error(), status)
}
