package rpc

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/klauspost/compress/zlib"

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
