package tcpserver_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type server struct {
	*flumetest.Rig
	t       *testing.T
	address string
	stop    context.CancelFunc
	done    chan error
}

func serve(t *testing.T, maxConnections int, handle tcpserver.Handler) *server {
	s := &server{Rig: flumetest.NewRig(t, ""), t: t, done: make(chan error, 1)}
	listener, err := tcpserver.Listen(t.Context(), tcpserver.Settings{
		Options: tcpserver.Options{MaxConnections: maxConnections}, Host: "127.0.0.1", Ports: []int{0}, Log: s.Log, Metrics: s.Metrics,
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	s.address, s.stop = listener.Addr().String(), stop
	go func() { s.done <- listener.Serve(ctx, handle) }()
	return s
}

func (s *server) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, text) // A refused connection may be closed already.
	return conn
}

func (s *server) awaitOpen(n float64) {
	expect.Eventually(s.t, "the connections", func() bool { return s.Metrics.Value("OpenConnectionCount") == n })
}

func echo(_ context.Context, conn net.Conn) error {
	_, err := io.Copy(conn, conn)
	return err
}

func isServed(conn net.Conn) bool {
	_, err := conn.Read(make([]byte, 1))
	return err == nil
}

func TestConnectionsBeyondTheLimitAreClosed(t *testing.T) {
	s := serve(t, 1, echo)
	first := s.dial("x")
	if !isServed(first) || isServed(s.dial("x")) || s.Logs.FilterMessageSnippet("maxConnections").Len() != 1 {
		t.Fatalf("want one served and one refused; log: %v", s.Logs.All())
	}
	_ = first.Close()
	s.awaitOpen(0)
	if !isServed(s.dial("x")) {
		t.Fatal("the place was not given back")
	}
	s.stop()
	if <-s.done != nil {
		t.Fatal("the stop failed")
	}
}

func TestAStopGivesWhatHadArrived(t *testing.T) {
	var got []byte
	var end error
	started := make(chan struct{})
	s := serve(t, 1, func(ctx context.Context, conn net.Conn) error {
		if _, err := conn.Read(make([]byte, 1)); err != nil {
			return err
		}
		close(started)
		<-ctx.Done()
		// A handler's own deadline must not undo the stop.
		if err := conn.SetDeadline(time.Now().Add(time.Hour)); err != nil {
			return err
		}
		got, end = io.ReadAll(conn)
		return end
	})
	s.dial(">unread")
	<-started
	s.stop()
	if err := <-s.done; err != nil || string(got) != "unread" || !errors.Is(end, tcpserver.ErrStopping) || s.Metrics.Value("EventReadFail") != 0 {
		t.Fatalf("read %q up to %v; Serve gave %v", got, end, err)
	}
}

func TestAPanicStopsTheServer(t *testing.T) {
	s := serve(t, 1, func(context.Context, net.Conn) error { panic("boom") })
	s.dial("")
	expect.Error(t, <-s.done, "boom")
}
