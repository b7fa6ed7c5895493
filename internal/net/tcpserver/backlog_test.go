package tcpserver_test

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/tcpserver"
)

func TestAStopServesTheConnectionsThatWereNotAcceptedYet(t *testing.T) {
	rig := flumetest.NewRig(t, "")
	listener, err := tcpserver.Listen(t.Context(), tcpserver.Settings{
		Options: tcpserver.Options{MaxConnections: 100}, Host: "127.0.0.1", Ports: []int{0}, Log: rig.Log, Metrics: rig.Metrics,
	})
	if err != nil {
		t.Fatal(err)
	}
	senders := server{t: t, address: listener.Addr().String()}
	for range 50 {
		senders.dial("x")
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	var served atomic.Int64
	err = listener.Serve(stopped, func(context.Context, net.Conn) error {
		served.Add(1)
		return io.EOF
	})
	if err != nil || served.Load() != 50 {
		t.Fatalf("served %d connections: %v", served.Load(), err)
	}
}
