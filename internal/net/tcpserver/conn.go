package tcpserver

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// ErrStopping ends a connection's input when the server stops.
var ErrStopping = errors.New("the source is stopping")

// lastWriteTimeout keeps a peer that reads nothing from holding up a stop.
const lastWriteTimeout = 2 * time.Second

// conn is a socket whose input can be cut off after the bytes that the kernel
// has acknowledged: a sender without acknowledgements of its own counts those as delivered.
type conn struct {
	net.Conn
	socket *net.TCPConn

	// mu orders a handler's deadlines against the one by which stop interrupts it.
	mu      sync.Mutex
	stopped atomic.Bool

	// The reader alone uses these, once stopped.
	draining bool
	unread   int
}

func newConn(socket *net.TCPConn) *conn { return &conn{Conn: socket, socket: socket} }

func (c *conn) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped.Store(true)
	// These fail only on a closed socket, which has nothing to interrupt.
	_ = c.socket.SetReadDeadline(time.Now())
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
}

func (c *conn) Read(p []byte) (int, error) {
	if !c.stopped.Load() {
		n, err := c.socket.Read(p)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || !c.stopped.Load() {
			return n, err
		}
	}
	if !c.draining {
		if err := c.startDraining(); err != nil {
			return 0, err
		}
	}
	if c.unread == 0 {
		return 0, ErrStopping
	}
	n, err := c.socket.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, err
}

func (c *conn) startDraining() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draining = true
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { c.unread, err = unix.IoctlGetInt(int(fd), unix.SIOCINQ) })
	return errors.Join(closed, err, c.socket.SetReadDeadline(time.Time{}))
}

func (c *conn) Write(p []byte) (int, error) {
	if c.stopped.Load() {
		if err := c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout)); err != nil {
			return 0, err
		}
	}
	return c.socket.Write(p)
}

func (c *conn) SetDeadline(t time.Time) error { return c.unlessStopped(c.socket.SetDeadline, t) }
func (c *conn) SetReadDeadline(t time.Time) error {
	return c.unlessStopped(c.socket.SetReadDeadline, t)
}
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.unlessStopped(c.socket.SetWriteDeadline, t)
}

func (c *conn) unlessStopped(set func(time.Time) error, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped.Load() {
		return nil
	}
	return set(t)
}
