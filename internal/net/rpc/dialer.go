package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/klauspost/compress/zlib"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc/once"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/metrics"
)

// maxReply leaves room for a handshake's protocol text, or a remote stack trace.
const maxReply = 1 << 20

// Dialer is how a client connects.
type Dialer struct {
	Protocol Protocol
	// ConnectTimeout includes the TLS handshake. RequestTimeout runs from a call's first byte to its reply's last.
	ConnectTimeout, RequestTimeout time.Duration
	// TLS is nil for plain connections.
	TLS          func() *tls.Config
	Deflate      bool
	DeflateLevel int
	Counters     metrics.Sink
}

// clientConn is one connection of a client.
type clientConn struct {
	dialer *Dialer
	// stream is socket under its layers.
	socket, stream net.Conn
	caller         Caller
	in             *MessageReader
	out, stamp     []byte
}

func (d *Dialer) dial(ctx context.Context, address string) (_ *clientConn, err error) {
	defer func() {
		if err != nil {
			d.Counters.ConnectionFailed.Add(1)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stream, err := d.wrap(ctx, socket, address)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	d.Counters.ConnectionCreated.Add(1)
	return &clientConn{dialer: d, socket: socket, stream: stream, caller: d.Protocol.NewCaller(), in: NewMessageReader(stream, maxReply, nil)}, nil
}

// wrap adds the layers in Flume 1.11's order, with zlib outside TLS.
func (d *Dialer) wrap(ctx context.Context, conn net.Conn, address string) (_ net.Conn, err error) {
	if d.Deflate {
		level := d.DeflateLevel
		if d.TLS != nil {
			level = zlib.NoCompression // Ciphertext does not compress.
		}
		conn, err = newDeflateConn(conn, level)
		if err != nil {
			return nil, err
		}
	}
	if d.TLS == nil {
		return conn, nil
	}
	return tlsconf.Handshake(ctx, conn, d.TLS(), address)
}

func (c *clientConn) call(ctx context.Context, events []flume.Event, stamp once.Stamp) error {
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	err := c.exchange(events, stamp)
	if errors.Is(err, ErrRepeat) {
		err = c.exchange(events, stamp)
	}
	if errors.Is(err, ErrUnknown) && stamp.Len() > 0 {
		err = c.exchange(events, stamp.Confirmed())
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer within the request-timeout of %v", c.dialer.RequestTimeout)
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf("the peer's answer is in another protocol: %w", err)
	}
	return err
}

func (c *clientConn) exchange(events []flume.Event, stamp once.Stamp) error {
	if err := c.socket.SetDeadline(time.Now().Add(c.dialer.RequestTimeout)); err != nil {
		return err
	}
	c.stamp = stamp.Append(c.stamp[:0])
	c.out = c.caller.AppendCall(c.out[:0], events, c.stamp)
	if _, err := c.stream.Write(c.out); err != nil {
		return err
	}
	if err := c.in.Await(); err != nil {
		return err
	}
	defer c.in.Discard()
	return c.caller.ReadReply(c.in)
}

// close drops the socket without the closing messages of TLS and zlib, which could block on a hung peer.
func (c *clientConn) close() {
	_ = c.socket.Close()
	c.dialer.Counters.ConnectionClosed.Add(1)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// explainHangUp is for a new connection, which a server closes at once when the settings differ.
func explainHangUp(err error) error {
	if !isHangUp(err) {
		return err
	}
	return fmt.Errorf("the peer closed the connection without an answer (%w); see its log, and check that both sides agree on the protocol, ssl and compression-type", err)
}
