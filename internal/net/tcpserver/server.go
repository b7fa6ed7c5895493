// Package tcpserver is the listening side of the TCP sources: the accept loop,
// the connection limit, the TLS handshake, and a stop that loses nothing that has arrived.
package tcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

// Options is the keys that every TCP source has, to embed in its options.
type Options struct {
	MaxConnections int `key:"maxConnections" default:"10000" min:"1" help:"The most connections open at once. Further ones are closed on arrival."`
}

// Settings describes a server.
type Settings struct {
	Options
	// Host may be empty, for every interface. All the Ports share the connection limit.
	Host  string
	Ports []int
	// Bare gives handlers the *net.TCPConn itself, and leaves it to them to notice a stop.
	Bare    bool
	Log     *zap.Logger
	Metrics flume.Metrics
}

// Handler serves one connection, which is closed when it returns. Once ctx has
// ended, reads give what had arrived by then, and after that ErrStopping.
//
// An error is counted, and logged with the peer's address, unless it is io.EOF,
// ErrStopping, ctx's own, or a reset by the peer.
type Handler func(ctx context.Context, conn net.Conn) error

// Server is a set of listening ports.
type Server struct {
	settings  Settings
	counters  metrics.Source
	listeners []*net.TCPListener
	open      atomic.Int64
}

// Listen claims the ports. It belongs in a source's Open.
func Listen(ctx context.Context, settings Settings) (*Server, error) {
	s := &Server{settings: settings, counters: metrics.SourceOf(settings.Metrics)}
	var config net.ListenConfig
	config.SetMultipathTCP(false) // Such a listener takes no filter, which refuseNew needs.
	for _, port := range settings.Ports {
		listener, err := config.Listen(ctx, "tcp", net.JoinHostPort(settings.Host, strconv.Itoa(port)))
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.listeners = append(s.listeners, listener.(*net.TCPListener))
		settings.Log.Info("listening", zap.Stringer("address", listener.Addr()))
	}
	return s, nil
}

// Addr returns the address of the first port, for a caller that asked for port 0.
func (s *Server) Addr() net.Addr { return s.listeners[0].Addr() }

// Close frees the ports, if Serve has not.
func (s *Server) Close() error {
	var errs []error
	for _, listener := range s.listeners {
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Serve runs handle on each connection until ctx ends, then frees the ports and
// waits for the handlers. A handler's panic stops the server and is returned.
func (s *Server) Serve(ctx context.Context, handle Handler) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	var first sync.Once
	group := routine.Group{OnPanic: func(err error) {
		first.Do(func() { failure = err })
		stop()
	}}
	start := func(socket *net.TCPConn) { group.Go(func() { s.serve(ctx, socket, handle) }) }
	for _, listener := range s.listeners {
		group.Go(func() { s.accept(ctx, listener, start) })
	}
	<-ctx.Done()
	if s.settings.Bare { // Senders that wait for an answer notice a reset, and send again.
		for _, listener := range s.listeners {
			refuseNew(listener)
		}
		routine.Sleep(context.Background(), handshakeGrace)
	}
	var queued []*net.TCPConn
	for _, listener := range s.listeners {
		queued = append(queued, acceptQueued(listener)...)
	}
	err := s.Close()
	for _, socket := range queued {
		s.admit(socket, start)
	}
	group.Wait()
	return cmp.Or(failure, err)
}

func (s *Server) accept(ctx context.Context, listener *net.TCPListener, start func(*net.TCPConn)) {
	for {
		socket, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// Mostly the process is out of descriptors, which passes as connections close.
			s.settings.Log.Warn("cannot accept a connection", zap.Error(err))
			routine.Sleep(ctx, 100*time.Millisecond)
		default:
			s.admit(socket, start)
		}
	}
}

func (s *Server) admit(socket *net.TCPConn, start func(*net.TCPConn)) {
	open := s.open.Add(1)
	if open <= int64(s.settings.MaxConnections) {
		start(socket)
		return
	}
	s.open.Add(-1)
	s.counters.EventReadFail.Add(1)
	s.settings.Log.Warn("connection refused: maxConnections are open",
		zap.Stringer("peer", socket.RemoteAddr()), zap.Int("maxConnections", s.settings.MaxConnections))
	_ = socket.Close()
}

func (s *Server) serve(ctx context.Context, socket *net.TCPConn, handle Handler) {
	s.counters.OpenConnections.Add(1)
	var conn net.Conn = socket
	if !s.settings.Bare {
		stoppable := newConn(socket)
		defer context.AfterFunc(ctx, stoppable.stop)()
		conn = stoppable
	}
	defer func() {
		s.open.Add(-1)
		s.counters.OpenConnections.Add(-1)
		_ = socket.Close()
	}()
	if err := handle(ctx, conn); !isOrdinaryEnd(ctx, err) {
		s.counters.EventReadFail.Add(1)
		s.settings.Metrics.Note(fmt.Errorf("connection from %s: %w", socket.RemoteAddr(), err))
		s.settings.Log.Warn("connection closed on an error", zap.Stringer("peer", socket.RemoteAddr()), zap.Error(err))
	}
}

func isOrdinaryEnd(ctx context.Context, err error) bool {
	return err == nil || errors.Is(err, io.EOF) || errors.Is(err, ErrStopping) ||
		errors.Is(err, syscall.ECONNRESET) || ctx.Err() != nil && errors.Is(err, ctx.Err())
}
