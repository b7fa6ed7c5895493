package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc/once"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/metrics"
)

// ServerOptions is the keys that the RPC sources share.
type ServerOptions struct {
	Bind string `key:"bind" required:"true" help:"The host name or address to listen on; 0.0.0.0 for all."`
	Port int    `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	tcpserver.Options
	MaxEventSize   int            `key:"maxEventSize" default:"16777216" min:"1" unit:"bytes" help:"The largest body. A call with a larger one is answered FAILED."`
	MaxRequestSize int            `key:"maxRequestSize" default:"67108864" min:"1024" max:"2147483647" unit:"bytes" help:"The largest request, after decompression. A larger one closes its connection."`
	RequestBudget  int            `key:"requestBudget" default:"134217728" min:"1" unit:"bytes" help:"The memory for all requests in progress. Beyond it, one request at a time is read, and those whose senders have stalled are ended."`
	ReadTimeout    time.Duration  `key:"readTimeout" default:"10000" min:"1" unit:"ms" help:"How long a half-sent request may take over its next 16 KiB. An idle connection is never closed."`
	Filter         bool           `key:"ipFilter" default:"false" help:"Apply ipFilterRules."`
	Rules          *IPFilter      `key:"ipFilterRules" help:"Rules such as allow:ip:10.1.*,allow:name:localhost,deny:ip:*. The first that matches decides, and a peer that matches none is let in."`
	Threads        flume.NoEffect `key:"threads" help:"Each connection is served by itself; maxConnections is the limit."`
	TLS            tlsconf.Server
}

// Server is a source that answers a protocol's calls.
type Server struct {
	options  ServerOptions
	protocol Protocol
	deflate  bool
	env      *flume.Env
	tls      *tls.Config
	budget   *tcpserver.Budget
	listener *tcpserver.Server
	receiver *once.Receiver
}

// NewServer returns a server that is not listening yet.
func NewServer(options ServerOptions, protocol Protocol, deflate bool, env *flume.Env) (*Server, error) {
	switch {
	case options.Filter && options.Rules == nil:
		env.Config.Errorf("ipFilterRules", "is required with ipFilter = true")
	case !options.Filter && options.Rules != nil:
		env.Config.Warnf("ipFilterRules", "is not applied, and every peer is let in, without ipFilter = true")
	}
	secure, err := options.TLS.Config(env)
	if err != nil {
		return nil, err
	}
	env.Guarantee = once.Guarantee
	return &Server{options: options, protocol: protocol, deflate: deflate, env: env, tls: secure, budget: tcpserver.NewBudget(options.RequestBudget)}, nil
}

// Open implements flume.Source.
func (s *Server) Open(ctx context.Context) (err error) {
	var predecessor *once.Receiver
	if old, ok := s.env.Predecessor.(*Server); ok {
		predecessor = old.receiver
	}
	s.receiver = once.Open(s.env, predecessor)
	s.listener, err = tcpserver.Listen(ctx, tcpserver.Settings{
		Options: s.options.Options, Host: s.options.Bind, Ports: []int{s.options.Port}, Log: s.env.Log, Metrics: s.env.Metrics,
	})
	return err
}

// Addr returns where an open server listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close implements flume.Source.
func (s *Server) Close(context.Context) error { return s.listener.Close() }

// Run implements flume.Source.
func (s *Server) Run(ctx context.Context, out flume.Output) error {
	return s.listener.Serve(ctx, func(ctx context.Context, conn net.Conn) error {
		err := s.serve(ctx, conn, out)
		if errors.Is(err, errTooLarge) {
			return fmt.Errorf("%w; either the peer speaks another protocol, or its batches need a higher maxRequestSize", err)
		}
		return err
	})
}

// serve answers a connection's calls one after another, which keeps their order.
func (s *Server) serve(ctx context.Context, socket net.Conn, out flume.Output) error {
	if s.options.Filter {
		if err := s.options.Rules.admit(ctx, socket); err != nil {
			return err
		}
	}
	claim := s.budget.NewClaim(func() { _ = socket.Close() })
	conn, err := unwrap(socket, s.tls, s.deflate, s.options.ReadTimeout)
	if err != nil {
		return err
	}
	meter := &requestMeter{ctx: ctx, conn: conn, claim: claim, timeout: s.options.ReadTimeout}
	in, responder := NewMessageReader(conn, s.options.MaxRequestSize, meter), s.protocol.NewResponder()
	defer claim.Release()
	defer in.Discard()
	var current run
	defer func() {
		if ctx.Err() != nil && current.mayGoOn() {
			tcpserver.Linger(socket)
		}
	}()
	for reply := []byte(nil); ; {
		if err := meter.awaitRequest(in); err != nil {
			return err
		}
		request, err := responder.ReadRequest(in)
		if err := cmp.Or(claim.Complete(), err); err != nil {
			return err
		}
		in.Discard()
		var refusal error
		if request.Batch != nil {
			refusal = current.admit(ctx, request, func() error { return s.offer(ctx, request, out, conn.RemoteAddr()) })
		}
		claim.Release()
		if errors.Is(refusal, once.ErrStale) {
			reply = responder.AppendUnknown(reply[:0])
		} else {
			reply = responder.AppendReply(reply[:0], refusal == nil)
		}
		if err := conn.SetWriteDeadline(time.Now().Add(s.options.ReadTimeout)); err != nil {
			return err
		}
		if _, err := conn.Write(reply); err != nil {
			return fmt.Errorf("the peer did not take its answer, so it may send the batch again: %w", err)
		}
	}
}

// offer returns why the call is refused, which it has logged, or nil.
func (s *Server) offer(ctx context.Context, request Request, out flume.Output, peer net.Addr) error {
	events := request.Batch.Events
	for i := range events {
		if size := len(events[i].Body); size > s.options.MaxEventSize {
			request.Batch.Release()
			metrics.SourceOf(s.env.Metrics).EventReadFail.Add(1)
			s.env.Log.Warn("answered FAILED: an event is larger than maxEventSize",
				zap.Stringer("peer", peer), zap.Int("bytes", size), zap.Int("maxEventSize", s.options.MaxEventSize))
			return errTooLarge
		}
	}
	err := s.offerOnce(ctx, request, out, peer)
	switch {
	case errors.Is(err, once.ErrStale):
		s.env.Log.Warn("asked a sender to confirm old events: either its call came late, or its channel is a copy and they may repeat",
			zap.Stringer("peer", peer), zap.Int("events", len(events)))
	case err != nil && ctx.Err() == nil:
		s.env.Log.Warn("answered FAILED", zap.Stringer("peer", peer), zap.Error(err))
	}
	return err
}

// offerOnce leaves out the events that the channels have, if the call has a sound stamp to tell them by.
func (s *Server) offerOnce(ctx context.Context, request Request, out flume.Output, peer net.Addr) error {
	if request.Stamp != nil {
		stamp, err := once.ParseStamp(request.Stamp, len(request.Batch.Events))
		if err == nil {
			return s.receiver.Offer(ctx, out, request.Batch, request.Call, stamp)
		}
		metrics.SourceOf(s.env.Metrics).EventReadFail.Add(1)
		s.env.Log.Warn("ignored a call's stamp, so its events may repeat", zap.Stringer("peer", peer), zap.Error(err))
	}
	request.Batch.Cursor = once.Unstamped
	return out.Offer(ctx, request.Batch, request.Call)
}
