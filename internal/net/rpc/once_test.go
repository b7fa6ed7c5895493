package rpc_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

// sender is a sink behind a file channel.
type sender struct {
	flume.Queue
	t       testing.TB
	sink    flume.Sink
	ranges  flume.Ranges
	lowMark uint64
}

func (s *sender) Ranges() flume.Ranges  { return s.ranges }
func (s *sender) LowMark(uint64) uint64 { return s.lowMark }

func (c *collector) sender(kind, keys string) *sender {
	s, rig := &sender{t: c.t}, flumetest.NewRig(c.t, fmt.Sprintf("hostname = 127.0.0.1\nport = %d\n%s", c.port, keys))
	rig.Queue = s
	s.sink = flumetest.Open(c.t, rig, sinks[kind])
	return s
}

// write sends the events with these names, each of which is a series' letter and a digit.
func (s *sender) write(names ...string) {
	s.t.Helper()
	var events []flume.Event
	s.ranges = nil
	for _, name := range names {
		n := uint64(name[1] - '0')
		events, s.ranges = append(events, flumetest.Event(name)), s.ranges.Add(flume.Range{Series: uint64(name[0]), From: n, To: n + 1})
	}
	expect.NoError(s.t, s.sink.Write(s.t.Context(), events))
}

func (c *collector) expectBodies(bodies ...string) {
	c.t.Helper()
	expect.Equal(c.t, flumetest.Bodies(c.Events()), bodies...)
}

func TestResendsAreDroppedOverEveryKindOfHop(t *testing.T) {
	const deflate, binary = "compression-type = deflate\n", "protocol = binary\n"
	server, client := "ssl = true\n"+tlstest.NewAuthority(t).KeystoreKeys(), "ssl = true\ntrust-all-certs = true\n"
	for name, hop := range map[string]struct{ kind, source, sink string }{
		"avro":                 {"avro", "", ""},
		"avro in small calls":  {"avro", "", "batch-size = 2"},
		"avro deflate and TLS": {"avro", server + deflate, client + deflate},
		"thrift compact":       {"thrift", "", ""},
		"thrift binary TLS":    {"thrift", server + binary, client + binary},
	} {
		t.Run(name, func(t *testing.T) {
			c := collect(t, hop.kind, hop.source)
			s := c.sender(hop.kind, hop.sink)
			s.write("a1", "a2", "b1")
			s.write("a2", "a3", "a0", "a1", "b1", "b2", "a5")
			c.expectBodies("a1", "a2", "b1", "a3", "a0", "b2", "a5")

			s.lowMark = 8
			s.write("a8")
			// As after a restore from a copy.
			s.lowMark = 0
			s.write("a4", "a5", "a8")
			c.expectBodies("a1", "a2", "b1", "a3", "a0", "b2", "a5", "a8", "a4", "a5")
			c.awaitWarning("confirm old events")
		})
	}
}

const stampOfA1 = "\x01\x00\x00\x00\x00\x00\x00\x00\x00a\x00\x01\x01"

// stamped returns a connection's first call, with the event "a1".
func stamped(protocol string, stamp string) (rpc.Caller, string) {
	caller := protocols[protocol].NewCaller()
	return caller, string(caller.AppendCall(nil, []flume.Event{flumetest.Event("a1")}, rpc.Extras{Stamp: []byte(stamp)}))
}

func answer(caller rpc.Caller, conn io.Reader) error {
	return caller.ReadReply(rpc.NewMessageReader(conn, 1<<20, nil))
}

var listeners = map[string]struct{ kind, keys string }{
	"avro": {"avro", ""}, "thrift-compact": {"thrift", ""}, "thrift-binary": {"thrift", "protocol = binary"},
}

func TestAFirstTryThatIsReadLateRepeatsNothing(t *testing.T) {
	for protocol, l := range listeners {
		c := collect(t, l.kind, l.keys)
		caller, call := stamped(protocol, stampOfA1)
		late := c.send(call[:len(call)-1])
		s := c.sender(l.kind, l.keys)
		s.write("a1")
		s.lowMark = 5
		s.write("a5")
		_, err := io.WriteString(late, call[len(call)-1:])
		expect.NoError(t, err)
		if err := answer(caller, late); !errors.Is(err, rpc.ErrUnknown) {
			t.Errorf("%s: the answer is %v", protocol, err)
		}
		c.expectBodies("a1", "a5")
	}
}

func TestABadStampCostsNoEvent(t *testing.T) {
	const start = "\x01\x00seriesid\x00"
	for protocol, l := range listeners {
		c := collect(t, l.kind, l.keys)
		for stamp, logged := range map[string]string{
			"\x09":             "version 9",
			start + "\x00\x02": "identifies 2 events",
			start + string(bytes.Repeat([]byte{1}, 1<<20)): "more than 256 ranges",
		} {
			caller, call := stamped(protocol, stamp)
			expect.NoError(t, answer(caller, c.send(call)))
			c.awaitWarning(logged)
		}
		c.expectBodies("a1", "a1", "a1")
	}
}

func TestASourceGoesOnFromItsPredecessor(t *testing.T) {
	first := collect(t, "avro", "")
	first.sender("avro", "").write("a1")
	first.stop()
	second := newCollector(t, "")
	second.Predecessor = first.source
	second.start("thrift")
	second.sender("thrift", "").write("a1", "a2")
	second.expectBodies("a2")
}

func TestACallWithoutAStampHasACursorThatClaimsNothing(t *testing.T) {
	c, cursors := newCollector(t, ""), &flumetest.Cursors{Keep: true}
	c.Env.Cursors, c.Cursors = cursors, cursors
	c.start("avro")
	c.sender("avro", "").write("a1")
	expect.NoError(t, c.sink("avro", "").Write(t.Context(), mixed))
	expect.Equal(t, cursors.Stored(), flume.Cursor{Key: "hop1", Value: stampOfA1}, flume.Cursor{Key: "hop0"})
}

func TestGuarantees(t *testing.T) {
	const two = "hosts = a b\nhosts.a = h:1\nhosts.b = h:2\n"
	once, elsewhere := flume.Guarantee{ExactlyOnce: true, Note: "between flume-agents"}, flume.Guarantee{Note: "can send a retry to another host"}
	toOne := once
	toOne.Destination = "h:1"
	for _, kind := range []string{"avro", "thrift"} {
		if got := collect(t, kind, "").Guarantee; got != once {
			t.Errorf("the %s source promises %v", kind, got)
		}
		for keys, want := range map[string]flume.Guarantee{
			"hostname = h\nport = 1":                                 toOne,
			"hostname = h\nport = 1\nclient.type = default_failover": toOne,
			two + "client.type = default_failover":                   elsewhere,
			two + "client.type = default_loadbalance":                elsewhere,
		} {
			rig := flumetest.NewRig(t, keys)
			flumetest.Build(t, rig, sinks[kind])
			if rig.Guarantee != want {
				t.Errorf("the %s sink with %q promises %v", kind, keys, rig.Guarantee)
			}
		}
	}
}
