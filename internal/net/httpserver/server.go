// Package httpserver is the server under the HTTP sources: TLS, the login, limits on size, time and
// memory, gzip, and a stop that finishes the requests under way. A source gives it a Protocol.
package httpserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

const (
	// stopGrace is how long the requests under way get to finish at a stop.
	stopGrace         = 5 * time.Second
	defaultHeaderSize = 64 << 10
)

var errRestarting = errors.New("the source has failed, and is restarting")

// Settings describes a server.
type Settings struct {
	Options
	Port int
	// IdleTimeout is how long a connection may stay open between requests; RequestTimeout if 0.
	IdleTimeout time.Duration
	// HeaderSize is the most that a request's URL and headers may take; 64 KiB if 0.
	HeaderSize int
	// TimeoutStatus answers a request that is sent too slowly; 408 if 0.
	TimeoutStatus int
}

// Server is a flume.Source that speaks a protocol.
type Server struct {
	settings Settings
	protocol Protocol
	env      *flume.Env
	secure   *tls.Config
	gate     gate
	budget   *tcpserver.Budget
	faults   *atomic.Int64
	ports    *tcpserver.Server
}

// New belongs in a source's constructor, and reports any problem with the keys to env.Config.
func New(settings Settings, protocol Protocol, env *flume.Env) *Server {
	settings.HeaderSize = cmp.Or(settings.HeaderSize, defaultHeaderSize)
	settings.TimeoutStatus = cmp.Or(settings.TimeoutStatus, http.StatusRequestTimeout)
	secure, err := settings.Config(env)
	if err != nil {
		env.Config.Fail(err)
	}
	gate, err := settings.gate(env)
	if err != nil {
		env.Config.Fail(err)
	}
	return &Server{
		settings: settings, protocol: protocol, env: env, secure: secure, gate: gate,
		budget: tcpserver.NewBudget(settings.RequestBudget), faults: metrics.SourceOf(env.Metrics).EventReadFail,
	}
}

// Open opens the protocol and claims the port.
func (s *Server) Open(ctx context.Context) (err error) {
	if err := s.protocol.Open(ctx); err != nil {
		return err
	}
	s.ports, err = tcpserver.Listen(ctx, tcpserver.Settings{
		Options: s.settings.Options.Options, Host: s.settings.Bind, Ports: []int{s.settings.Port},
		Bare: true, Log: s.env.Log, Metrics: s.env.Metrics,
	})
	if err != nil {
		return errors.Join(err, s.protocol.Close(ctx))
	}
	return nil
}

// Close frees the port and closes the protocol.
func (s *Server) Close(ctx context.Context) error {
	return errors.Join(s.ports.Close(), s.protocol.Close(ctx))
}

// Run answers requests until ctx ends.
func (s *Server) Run(ctx context.Context, out flume.Output) error {
	// Offers do not use the request's context, which ends when a client merely closes its sending side.
	offering, stopOffering := context.WithCancel(context.WithoutCancel(ctx))
	defer stopOffering()
	complaints, _ := zap.NewStdLogAt(s.env.Log, zap.WarnLevel) // It fails only on an unknown level.
	listener := &connListener{address: s.ports.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := routine.Guard(func() error { s.serve(offering, out, w, r); return nil }); err != nil {
				s.env.Crash(err)
				s.refuse(w, r, http.StatusServiceUnavailable, errRestarting)
			}
		}),
		ReadTimeout: s.settings.RequestTimeout, IdleTimeout: s.settings.IdleTimeout, MaxHeaderBytes: s.settings.HeaderSize,
		ErrorLog: complaints, ConnState: listener.observe,
	}
	respond := func(context.Context) error {
		_ = server.Serve(listener) // It ends only when the listener is closed.
		return nil
	}
	shutDown := func(ctx context.Context) error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(offering, stopGrace)
		defer cancel()
		_ = server.Shutdown(grace) // Whoever is late is cut off without an answer.
		stopOffering()
		_ = server.Close()
		return nil
	}
	accept := func(ctx context.Context) error {
		return s.ports.Serve(ctx, func(_ context.Context, conn net.Conn) error {
			conn, err := s.handshake(offering, conn)
			if err == nil {
				listener.pass(conn)
			}
			return err
		})
	}
	return routine.Run(ctx, respond, shutDown, accept)
}

// handshake is not left to net/http, which logs every failure, even that of a load balancer's bare connection.
func (s *Server) handshake(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if s.secure == nil {
		return conn, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	secure, err := tcpserver.Handshake(conn, s.secure)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		_, _ = io.WriteString(conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port takes HTTPS only.\n") // The peer may be gone.
	}
	if err != nil && ctx.Err() != nil {
		return nil, tcpserver.ErrStopping
	}
	return secure, err
}
