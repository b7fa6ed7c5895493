package rpc

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/klauspost/compress/zlib"

	"flume-agent/internal/net/tcpserver"
)

// streamPrefix is the first bytes of a stream, which tell what it is.
type streamPrefix [4]byte

func (o streamPrefix) isTLS() bool { return o[0] == 0x16 && o[1] == 3 }

func (o streamPrefix) isZlib() bool {
	const deflateMethod, largestWindow = 8, 7
	return o[0]&0xf == deflateMethod && o[0]>>4 <= largestWindow && (int(o[0])<<8|int(o[1]))%31 == 0
}

func (o streamPrefix) isHTTP() bool {
	return slices.Contains([]string{"GET ", "POST", "PUT ", "HEAD"}, string(o[:]))
}

// unwrap takes the configured layers off a client's stream, and names any
// mismatch. With both, Flume 1.11 puts zlib outside TLS; the other order is as good.
func unwrap(conn net.Conn, secure *tls.Config, deflate bool, timeout time.Duration) (net.Conn, error) {
	for {
		start, err := readPrefix(conn, timeout)
		if err != nil {
			return nil, err
		}
		conn = &replayConn{conn, io.MultiReader(bytes.NewReader(start[:]), conn)}
		switch {
		case start.isTLS() && secure != nil:
			conn, err = tcpserver.Handshake(conn, secure)
			secure = nil
		case start.isZlib() && deflate:
			// Replies are a few bytes, not worth a compressor's memory.
			conn, err = newDeflateConn(conn, zlib.NoCompression)
			deflate = false
		case start.isTLS():
			err = errors.New("the peer speaks TLS, but this source does not have ssl = true")
		case start.isZlib():
			err = errors.New("the peer sends deflate, but this source does not have compression-type = deflate")
		case start.isHTTP():
			err = errors.New("the peer speaks HTTP, but this is an RPC source")
		case secure != nil:
			err = errors.New("the peer does not speak TLS, but this source has ssl = true")
		case deflate:
			err = errors.New("the peer does not compress, but this source has compression-type = deflate")
		default:
			return conn, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// readPrefix waits for the first byte without a deadline, since clients connect long before they have events.
func readPrefix(conn net.Conn, timeout time.Duration) (start streamPrefix, err error) {
	n, err := io.ReadAtLeast(conn, start[:], 1)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return start, io.EOF // Peers close without ending their zlib stream.
	}
	if err != nil {
		return start, err
	}
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return start, err
	}
	if more, err := io.ReadFull(conn, start[n:]); err != nil {
		// Not wrapped: an end of input here is no ordinary end.
		return start, fmt.Errorf("the peer sent only %q: %s", start[:n+more], err.Error())
	}
	return start, conn.SetReadDeadline(time.Time{})
}

// replayConn gives back bytes that were read to look at.
type replayConn struct {
	net.Conn
	in io.Reader
}

func (c *replayConn) Read(p []byte) (int, error) { return c.in.Read(p) }
