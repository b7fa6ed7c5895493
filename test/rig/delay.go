package rig

import (
	"bytes"
	"net"
	"sync"
	"testing"
	"time"
)

// Delay returns a port that leads to another, over a link that adds roundTrip to each exchange and has no limit on its bandwidth.
func Delay(t testing.TB, to int, roundTrip time.Duration) int {
	t.Helper()
	port := FreePort(t)
	listener, err := net.Listen("tcp", Address(port))
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(near, to, roundTrip/2)
		}
	}()
	return port
}

func relay(near net.Conn, to int, delay time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", Address(to))
	if err != nil {
		return
	}
	defer far.Close()
	var directions sync.WaitGroup
	directions.Go(func() { copyLate(far, near, delay) })
	directions.Go(func() { copyLate(near, far, delay) })
	directions.Wait()
}

// copyLate passes on the bytes of one direction, and then its end.
func copyLate(to, from net.Conn, delay time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{time.Now().Add(delay), bytes.Clone(buffer[:n])}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // If that end is gone, the other direction tells the sender.
	}
	_ = to.(*net.TCPConn).CloseWrite()
}
