package receiver

import (
	"context"
	"crypto/tls"
	"io"
	"net"

	"flume-agent/flume"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/routine"
)

// Listener is a source that reads a stream from each TCP connection.
type Listener struct {
	Settings tcpserver.Settings
	// TLS is nil for plain connections.
	TLS *tls.Config
	// Handle completes the stream, which has its input, and runs it.
	Handle func(ctx context.Context, conn *net.TCPConn, stream *Stream, feed *Feed) error

	server *tcpserver.Server
}

// Open implements flume.Lifecycle.
func (l *Listener) Open(ctx context.Context) (err error) {
	l.Settings.Bare = true
	l.server, err = tcpserver.Listen(ctx, l.Settings)
	return err
}

// Close implements flume.Lifecycle.
func (l *Listener) Close(context.Context) error { return l.server.Close() }

// Run implements flume.Source.
func (l *Listener) Run(ctx context.Context, out flume.Output) error {
	feed := NewFeed(out, l.Settings.Log, l.Settings.Metrics)
	return l.server.Serve(ctx, func(ctx context.Context, conn net.Conn) error {
		socket := conn.(*net.TCPConn)
		input, err := NewInput(socket)
		if err != nil {
			return err
		}
		stream := &Stream{Input: input}
		if l.TLS != nil {
			secure, err := l.handshake(ctx, socket, input)
			if err != nil {
				return err
			}
			defer secure.Close()
			stream.Layer = secure
		}
		return l.Handle(ctx, socket, stream, feed)
	})
}

// handshake reads the socket, which waits. After it, TLS reads the input, which does not.
func (l *Listener) handshake(ctx context.Context, socket net.Conn, input *Input) (*tls.Conn, error) {
	below := &redirectedConn{socket, socket}
	// A sender that is done with its handshake may have sent more, so it gets a moment to be heard.
	defer AfterStop(ctx, func() { _ = socket.Close() })()
	secure, err := tcpserver.Handshake(below, l.TLS)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	below.from = input
	return secure, err
}

type redirectedConn struct {
	net.Conn
	from io.Reader
}

func (c *redirectedConn) Read(p []byte) (int, error) { return c.from.Read(p) }

// AfterStop calls giveUp a moment after ctx ends, unless cancel is called first.
func AfterStop(ctx context.Context, giveUp func()) (cancel func()) {
	waiting, stopWaiting := context.WithCancel(context.Background())
	forget := context.AfterFunc(ctx, func() {
		if routine.Sleep(waiting, stopGrace) {
			giveUp()
		}
	})
	return func() {
		forget()
		stopWaiting()
	}
}
