package http

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/routine"
)

// stopGrace is how long the requests under way get to finish at a stop.
const stopGrace = 5 * time.Second

var errRestarting = errors.New("the source has failed, and is restarting")

type source struct {
	options
	env      *flume.Env
	secure   *tls.Config
	endpoint endpoint
	ports    *tcpserver.Server
}

func (s *source) Open(ctx context.Context) (err error) {
	if err := s.endpoint.handler.Open(ctx); err != nil {
		return err
	}
	s.ports, err = tcpserver.Listen(ctx, tcpserver.Settings{
		Options: s.Options, Host: s.Bind, Ports: []int{s.Port}, Bare: true, Log: s.env.Log, Metrics: s.env.Metrics,
	})
	if err != nil {
		return errors.Join(err, s.endpoint.handler.Close(ctx))
	}
	return nil
}

func (s *source) Close(ctx context.Context) error {
	return errors.Join(s.ports.Close(), s.endpoint.handler.Close(ctx))
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	// Offers do not use the request's context, which ends when a client merely closes its sending side.
	offering, stopOffering := context.WithCancel(context.WithoutCancel(ctx))
	defer stopOffering()
	complaints, _ := zap.NewStdLogAt(s.env.Log, zap.WarnLevel) // It fails only on an unknown level.
	listener := &connListener{address: s.ports.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := routine.Guard(func() error { s.endpoint.serve(offering, out, w, r); return nil }); err != nil {
				s.env.Crash(err)
				refuse(w, http.StatusServiceUnavailable, errRestarting)
			}
		}),
		ReadTimeout: s.RequestTimeout, IdleTimeout: s.IdleTimeout, MaxHeaderBytes: s.HeaderSize,
		ErrorLog: complaints, ConnState: listener.observe,
	}
	answer := func(context.Context) error {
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
	return routine.Run(ctx, answer, shutDown, accept)
}

// handshake is not left to net/http, which logs every failure, even that of a load balancer's bare connection.
func (s *source) handshake(ctx context.Context, conn net.Conn) (net.Conn, error) {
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

// connListener is the listener through which net/http gets tcpserver's connections.
type connListener struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	// finished maps each connection to the channel that ends its pass.
	finished sync.Map
}

// pass returns when net/http has finished with conn.
func (l *connListener) pass(conn net.Conn) {
	done := make(chan struct{})
	l.finished.Store(conn, done)
	defer l.finished.Delete(conn)
	select {
	case l.conns <- conn:
		<-done
	case <-l.closed:
	}
}

func (l *connListener) observe(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		done, _ := l.finished.Load(conn)
		close(done.(chan struct{}))
	}
}

func (l *connListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by http.Server.
func (l *connListener) Close() error {
	close(l.closed)
	return nil
}

func (l *connListener) Addr() net.Addr { return l.address }
