package tcpserver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const handshakeTimeout = 20 * time.Second

// Handshake answers a client's TLS handshake. A peer that sends nothing,
// such as a load balancer's health check, gives io.EOF.
func Handshake(conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	below := &watchedConn{Conn: conn}
	secure := tls.Server(below, config)
	err := secure.Handshake()
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return secure, conn.SetDeadline(time.Time{})
	case !below.heard:
		return nil, io.EOF
	case plain:
		return nil, fmt.Errorf("the peer does not speak TLS; set ssl = true on both sides or neither: %w", err)
	default:
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
}

// watchedConn notes whether the peer has sent anything.
type watchedConn struct {
	net.Conn
	heard bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.heard = c.heard || n > 0
	return n, err
}
