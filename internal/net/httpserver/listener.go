package httpserver

import (
	"net"
	"net/http"
	"sync"
)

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
