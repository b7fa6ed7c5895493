package tcpserver

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// acceptQueued returns the connections that the kernel has completed, and lets it complete no more.
// Their senders may have written and gone, and closing the listener would discard that.
func acceptQueued(listener *net.TCPListener) (queued []*net.TCPConn) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil
	}
	// A closed listener has no queue.
	_ = raw.Control(func(fd uintptr) {
		// A sender whose SYN is dropped sends it again, and finds the next listener or a closed port.
		// Connections inherit the filter only when they complete, so those in the queue are without it.
		dropAll := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}
		_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 1, Filter: &dropAll})
		for range 1 << 16 {
			socket, err := acceptNow(int(fd))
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
