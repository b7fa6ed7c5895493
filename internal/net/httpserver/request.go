package httpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// lingerTime is how long a client that has been refused may go on sending.
const lingerTime = 2 * time.Second

func (s *Server) serve(ctx context.Context, out flume.Output, w http.ResponseWriter, r *http.Request) {
	if err := s.gate.check(r); err != nil {
		s.turnAway(w, r, err)
	} else if success, err := s.take(ctx, out, w, r); err != nil {
		s.refuse(w, r, s.statusOf(err), err)
	} else {
		answer(w, http.StatusOK, success)
	}
}

// take puts a request's events. It holds a share of the budget only until it returns.
func (s *Server) take(ctx context.Context, out flume.Output, w http.ResponseWriter, r *http.Request) (Reply, error) {
	reading, cancel := context.WithTimeout(ctx, s.settings.RequestTimeout)
	defer cancel()
	meter := NewMeter(reading, s.budget.NewClaim(func() { endReading(w, time.Now()) }))
	defer meter.claim.Release()
	batch, success, err := s.read(meter, r)
	if allowed, ok := errors.AsType[methods](err); ok { // Not counted, since load balancers probe with HEAD and OPTIONS.
		w.Header().Set("Allow", strings.Join(allowed, ", "))
	} else if err != nil {
		s.report("refused a request", r, err)
	} else if err := out.Offer(ctx, batch, flume.AppendBatch); err != nil {
		return Reply{}, StatusError{http.StatusServiceUnavailable, err}
	}
	return success, err
}

func (s *Server) read(meter *Meter, r *http.Request) (*flume.Batch, Reply, error) {
	rules, err := s.protocol.Admit(r)
	if err != nil {
		return nil, Reply{}, err
	}
	memory := flume.NewBatch(0)
	defer memory.Release()
	body, err := meter.readBody(memory, r, rules)
	if err != nil {
		return nil, Reply{}, cmp.Or(meter.claim.Err(), err)
	}
	return s.protocol.Decode(Request{Request: r, Content: body, Memory: memory, Meter: meter})
}

// turnAway answers 401 without waiting for the body.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, why error) {
	s.gate.refusals.Add(1)
	s.report("refused a login", r, why)
	w.Header().Set("WWW-Authenticate", s.gate.challenge())
	w.Header().Set("Connection", "close") // To keep the connection, net/http would read the body first.
	s.refuse(w, r, http.StatusUnauthorized, why)
}

func (s *Server) report(message string, r *http.Request, err error) {
	s.faults.Add(1)
	s.env.Metrics.Note(fmt.Errorf("request from %s: %w", r.RemoteAddr, err))
	s.env.Log.Warn(message, zap.String("peer", r.RemoteAddr), zap.Error(err))
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, why error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	answer(w, status, s.protocol.Explain(r, why))
	_ = http.NewResponseController(w).Flush() // The peer may be gone.
	// Many clients read only once they have sent all, and would see a reset in place of the answer.
	endReading(w, time.Now().Add(lingerTime))
	_, _ = io.Copy(io.Discard, r.Body)
}

func answer(w http.ResponseWriter, status int, reply Reply) {
	if reply.ContentType != "" {
		w.Header().Set("Content-Type", reply.ContentType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
	w.WriteHeader(status)
	_, _ = w.Write(reply.Body) // The peer may be gone.
}

func endReading(w http.ResponseWriter, at time.Time) {
	_ = http.NewResponseController(w).SetReadDeadline(at) // It fails only on a closed socket.
}
