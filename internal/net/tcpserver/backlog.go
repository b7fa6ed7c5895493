package tcpserver

import (
	"errors"
	"math"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeGrace is how long a stop lets handshakes finish. A sender is connected, and writes, half a round trip before the listener knows.
const handshakeGrace = 20 * time.Millisecond

// refuseNew has the kernel drop SYNs. A sender sends its SYN again, and finds the next listener or a closed port.
func refuseNew(listener *net.TCPListener) {
	const tcpFlags, syn = 13, 0x02
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: math.MaxUint32},
	}
	control(listener, func(fd int) {
		// Without the filter, only the connections of the last moment are at risk.
		_ = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	})
}

// control does nothing on a closed listener.
func control(listener *net.TCPListener, f func(fd int)) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// acceptQueued returns the connections that the kernel has completed. Their
// senders may have written and gone, and closing the listener would discard that.
func acceptQueued(listener *net.TCPListener) (queued []*net.TCPConn) {
	control(listener, func(fd int) {
		for range 1 << 16 {
			socket, err := acceptNow(fd)
			if err == nil {
				queued = append(queued, socket)
			} else if !errors.Is(err, unix.ECONNABORTED) {
				return
			}
		}
	})
	return queued
}

// acceptNow does not wait, which package net cannot be asked not to do.
func acceptNow(listener int) (*net.TCPConn, error) {
	fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	socket, _ := conn.(*net.TCPConn)
	return socket, err
}
