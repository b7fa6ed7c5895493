package tcpserver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

const handshakeTimeout = 20 * time.Second

// Handshake answers a client's TLS handshake. Serve does it when Settings.TLS is
// set; it is for a handler that has a layer of its own below TLS.
func Handshake(conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	secure := tls.Server(conn, config)
	if err := secure.Handshake(); err != nil {
		if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
			return nil, fmt.Errorf("the peer does not speak TLS; set ssl = true on both sides or neither: %w", err)
		}
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secure, conn.SetDeadline(time.Time{})
}
