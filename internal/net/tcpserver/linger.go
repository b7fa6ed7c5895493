package tcpserver

import (
	"io"
	"net"
	"time"
)

// lingerTime is how long a sender gets to read its last answers.
const lingerTime = time.Second

// Linger ends a handler's connection gently: closing it with input unread would reset it, which may destroy
// the answers on their way. It discards what comes until the peer closes too, or for a short time.
func Linger(c net.Conn) {
	if stoppable, ok := c.(*conn); ok {
		c = stoppable.socket
	}
	if socket, ok := c.(*net.TCPConn); ok && socket.CloseWrite() == nil && socket.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, socket)
	}
}
