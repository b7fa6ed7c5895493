package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/tcpserver"
)

var (
	errBusy     = errors.New("the requests in progress hold all of requestBudget")
	errEncoding = errors.New("the Content-Encoding is not gzip")
)

// intake answers requests.
type intake struct {
	handler handler
	budget  *tcpserver.Budget
	timeout time.Duration
	env     *components.Env
	faults  *atomic.Int64
}

func (in intake) serve(ctx context.Context, out components.Output, w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost && r.Method != http.MethodGet {
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "events are taken by POST or GET", http.StatusMethodNotAllowed)
		return
	}
	reading, cancel := context.WithTimeout(ctx, in.timeout)
	defer cancel()
	meter := &meter{ctx: reading, limit: in.handler.maxBody(), claim: in.budget.NewClaim()}
	defer meter.claim.Release()
	batch := event.NewBatch(0)
	if err := in.read(batch, meter, r); err != nil {
		batch.Release()
		in.faults.Add(1)
		in.env.Metrics.Note(fmt.Errorf("request from %s: %w", r.RemoteAddr, err))
		in.env.Log.Warn("refused a request", zap.String("peer", r.RemoteAddr), zap.Error(err))
		refuse(w, statusOf(err), err)
	} else if err := out.Offer(ctx, batch, components.AppendBatch); err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
	}
}

func (in intake) read(batch *event.Batch, meter *meter, r *http.Request) (err error) {
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		if meter.from = r.Body; r.ContentLength > int64(meter.limit.bytes) {
			return meter.limit
		}
	case "gzip", "x-gzip":
		if meter.from, err = gzip.NewReader(r.Body); err != nil {
			return fmt.Errorf("reading the body: %w", err)
		}
	default:
		return errEncoding
	}
	// A declared length is believed only so far, until the bytes come.
	const mostOnTrust = 64 << 10
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), mostOnTrust)+bytes.MinRead))
	if _, err := body.ReadFrom(meter); err != nil {
		return fmt.Errorf("reading the body: %w", err)
	}
	return in.handler.addEvents(batch, r, batch.Copy(body.Bytes()))
}

func statusOf(err error) int {
	switch {
	case errors.As(err, new(limit)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable
	case errors.Is(err, errEncoding):
		return http.StatusUnsupportedMediaType
	case errors.Is(err, os.ErrDeadlineExceeded):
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

// meter holds a body to its own limit, and has it wait for its share of the budget until ctx ends.
type meter struct {
	ctx   context.Context
	from  io.Reader
	limit limit
	claim *tcpserver.Claim
	size  int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if m.size += n; m.size > m.limit.bytes {
		return 0, m.limit
	}
	if n > 0 && m.claim.Grow(m.ctx, n) != nil {
		return 0, errBusy
	}
	return n, err
}
