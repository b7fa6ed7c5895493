package rpc_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/thrift"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/testing/expect"
)

func TestEventsCrossUnchanged(t *testing.T) {
	const deflate, binary = "compression-type = deflate\n", "protocol = binary\n"
	ca := tlstest.NewAuthority(t)
	server, client := "ssl = true\n"+ca.Issue("127.0.0.1").KeystoreKeys(), "ssl = true\nverify-hostname = true\n"+ca.TruststoreKeys()
	for name, hop := range map[string]struct{ source, sourceKeys, sink, sinkKeys string }{
		"avro":                 {"avro", "", "avro", ""},
		"avro deflate":         {"avro", deflate, "avro", deflate + "compression-level = 1"},
		"avro TLS":             {"avro", server, "avro", client},
		"avro deflate and TLS": {"avro", server + deflate, "avro", client + deflate},
		"thrift compact":       {"thrift", "", "thrift", ""},
		"thrift binary":        {"thrift", binary, "thrift", binary},
		"thrift TLS":           {"thrift", server, "thrift", client},
		"client.type thrift":   {"thrift", "", "avro", "client.type = THRIFT"},
		"rules that are off":   {"avro", "ipFilterRules = deny:ip:*", "avro", ""},
		"rules that allow":     {"thrift", "ipFilter = true\nipFilterRules = allow:name:localhost,deny:ip:*", "thrift", ""},
		"a tiny budget":        {"avro", "requestBudget = 1", "avro", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := collect(t, hop.source, hop.sourceKeys)
			sink := c.sink(hop.sink, hop.sinkKeys)
			expect.NoError(t, sink.Write(t.Context(), mixed))
			c.Full.Store(true)
			if err := sink.Write(t.Context(), mixed); !errors.Is(err, rpc.ErrRefused) {
				t.Fatalf("a full channel gave %v", err)
			}
			c.Full.Store(false)
			expect.NoError(t, sink.Write(t.Context(), mixed))
			c.expect(slices.Repeat(mixed, 2)...)
		})
	}
}

func TestMismatchesAreNamedOnBothSides(t *testing.T) {
	const deflate = "compression-type = deflate"
	server, client := "ssl = true\n"+tlstest.NewAuthority(t).KeystoreKeys(), "ssl = true\ntrust-all-certs = true"
	for logged, hop := range map[string]struct{ source, sourceKeys, sink, sinkKeys string }{
		"does not have compression-type = deflate": {"avro", "", "avro", deflate},
		"the peer does not compress":               {"avro", deflate, "avro", ""},
		"does not have ssl = true":                 {"thrift", "", "thrift", client},
		"the peer does not speak TLS":              {"avro", server, "avro", ""},
		"the peer uses protocol = binary":          {"thrift", "", "thrift", "protocol = binary"},
		"the peer uses protocol = compact":         {"thrift", "protocol = binary", "thrift", ""},
		"does not speak Avro RPC":                  {"avro", "", "thrift", ""},
		"not a framed Thrift message":              {"thrift", "", "avro", ""},
		"refused by deny:ip:127.*":                 {"avro", "ipFilter = true\nipFilterRules = allow:ip:10.*,deny:ip:127.*", "avro", ""},
	} {
		t.Run(logged, func(t *testing.T) {
			c := collect(t, hop.source, hop.sourceKeys)
			expect.Error(t, c.sink(hop.sink, hop.sinkKeys).Write(t.Context(), mixed), "check that both sides agree")
			c.awaitWarning(logged)
			c.expect()
		})
	}
}

func TestLargeEventsGoInSeveralCalls(t *testing.T) {
	c := collect(t, "thrift", "maxRequestSize = 5000000\nmaxEventSize = 3000000")
	large, tooLarge := flumetest.Event(strings.Repeat("x", 3_000_000)), flumetest.Event(strings.Repeat("x", 3_000_001))
	err := c.sink("thrift", "").Write(t.Context(), []flume.Event{large, large, tooLarge})
	if left, _ := errors.AsType[flume.EventErrors](err); len(left) != 1 || left[0].Index != 2 || left[0].Rejected {
		t.Fatalf("got %v, want only the last event left to retry", err)
	}
	c.awaitWarning("larger than maxEventSize")
	c.expect(large, large)
}

func TestARestartedPeerCostsNoError(t *testing.T) {
	first := collect(t, "avro", "")
	sink := first.sink("avro", "")
	expect.NoError(t, sink.Write(t.Context(), mixed))
	first.stop()
	second := collect(t, "avro", fmt.Sprint("port = ", first.port))
	expect.NoError(t, sink.Write(t.Context(), mixed))
	second.expect(mixed...)
}

// hungPort listens and never answers.
func hungPort(t *testing.T) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr()
}

func dialer(timeout time.Duration, set *metrics.Set) *rpc.Dialer {
	return &rpc.Dialer{Protocol: thrift.Compact, ConnectTimeout: expect.Patience, RequestTimeout: timeout, Counters: metrics.SinkOf(set)}
}

func TestAHungPeerEndsInATimeoutOrWithTheContext(t *testing.T) {
	address, set := hungPort(t).String(), metrics.NewSet()
	expect.Error(t, rpc.NewHost(address, dialer(20*time.Millisecond, set), 1).Send(t.Context(), mixed), "request-timeout")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- rpc.NewHost(address, dialer(time.Hour, set), 1).Send(ctx, mixed) }()
	expect.Eventually(t, "the second connection", func() bool { return set.Value("ConnectionCreatedCount") == 2 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || set.Value("ConnectionClosedCount") != 2 {
		t.Fatalf("got %v, with %v connections closed", err, set.Value("ConnectionClosedCount"))
	}
}

func TestThePoolKeepsToMaxConnections(t *testing.T) {
	c, set := collect(t, "thrift", ""), metrics.NewSet()
	host := rpc.NewHost(c.address(), dialer(expect.Patience, set), 3)
	defer host.Reset()
	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() {
			if err := host.Send(t.Context(), mixed[:1]); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	if n := set.Value("ConnectionCreatedCount"); n > 3 || len(c.Events()) != 20 {
		t.Fatalf("%d events over %v connections", len(c.Events()), n)
	}
}

func TestASourceAlsoTakesDeflateInsideTLS(t *testing.T) {
	c := collect(t, "avro", "compression-type = deflate\nssl = true\n"+tlstest.NewAuthority(t).KeystoreKeys())
	conn := tls.Client(c.send(""), &tls.Config{InsecureSkipVerify: true})
	_, err := conn.Write(recorded(t, "avro-deflate", "client"))
	expect.NoError(t, err)
	expect.Equal(t, flumetest.Bodies(c.Await(t, 3)), "one", "\x00\xff", "")
}

func TestSourceDiagnostics(t *testing.T) {
	for keys, want := range map[string]string{
		"kerberos = true":           "error: x.kerberos: is not supported",
		"ipFilter = true":           "error: x.ipFilterRules: is required",
		"ipFilterRules = deny:ip:*": "warning: x.ipFilterRules: is not applied",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, "bind = 127.0.0.1\nport = 0\n"+keys), sources["thrift"]); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
}
