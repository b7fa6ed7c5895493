package rpc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/testing/expect"
)

// backlog plays the agent for a sink. Its batches have one event each, whose body is its number.
type backlog struct {
	sink flume.Sink
	// The batches from delivered up to taken are in the sink's hands.
	delivered, taken, total int
	mostTaken               int
}

func newBacklog(t *testing.T, kind string, port int, keys string, total int) *backlog {
	b, rig := &backlog{total: total}, flumetest.NewRig(t, fmt.Sprintf("hostname = 127.0.0.1\nport = %d\n%s", port, keys))
	rig.Feed = b
	b.sink = flumetest.Open(t, rig, sinks[kind])
	return b
}

func (b *backlog) Next() ([]flume.Event, flume.Ranges) {
	if b.taken == b.total {
		return nil, nil
	}
	b.taken++
	b.mostTaken = max(b.mostTaken, b.taken-b.delivered)
	return []flume.Event{flumetest.Event(strconv.Itoa(b.taken - 1))}, nil
}

func (b *backlog) Delivered() { b.delivered++ }

// drain writes until all is delivered, or a Write fails.
func (b *backlog) drain(ctx context.Context) (err error) {
	for b.delivered < b.total && err == nil {
		b.taken = b.delivered
		events, _ := b.Next()
		err = b.sink.Write(ctx, events)
	}
	return err
}

func numbers(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

// gatekeeper asks before each offer whether to refuse it.
type gatekeeper struct {
	flume.Output
	refuses func(body string) bool
}

func (g gatekeeper) Offer(ctx context.Context, batch *flume.Batch, call flume.Call) error {
	if g.refuses(string(batch.Events[0].Body)) {
		batch.Release()
		return flume.ErrFull
	}
	return g.Output.Offer(ctx, batch, call)
}

func collectUnless(t *testing.T, kind, keys string, refuses func(body string) bool) *collector {
	c := newCollector(t, keys)
	c.source = flumetest.Open(t, c.Rig, sources[kind])
	c.port = c.source.(*rpc.Server).Addr().(*net.TCPAddr).Port
	c.stop = flumetest.Run(t, c.source, gatekeeper{&c.Output, refuses})
	return c
}

func TestCallsInFlightKeepTheirOrderThroughRefusals(t *testing.T) {
	for protocol, l := range listeners {
		refusalsLeft := map[string]int{"40": 1, "300": 3, "301": 1}
		c := collectUnless(t, l.kind, l.keys, func(body string) bool {
			refusalsLeft[body]--
			return refusalsLeft[body] >= 0
		})
		b := newBacklog(t, l.kind, c.port, l.keys, 1000)
		for range 5 {
			if err := b.drain(t.Context()); err != nil && !errors.Is(err, rpc.ErrRefused) {
				t.Fatalf("%s: %v", protocol, err)
			}
		}
		c.expectBodies(numbers(1000)...)
		if b.mostTaken < 2 {
			t.Errorf("%s: no call was sent ahead", protocol)
		}
	}
}

func TestASourceThatStopsInARunRepeatsNothing(t *testing.T) {
	for _, kind := range []string{"avro", "thrift"} {
		reached := make(chan struct{})
		first := collectUnless(t, kind, "", func(body string) bool {
			if body == "500" {
				close(reached)
			}
			return false
		})
		b, ended := newBacklog(t, kind, first.port, "", 1<<30), make(chan error)
		go func() { ended <- b.drain(t.Context()) }()
		<-reached
		first.stop()
		if err := <-ended; err == nil {
			t.Fatal("the sink did not notice the stop")
		}
		first.expectBodies(numbers(b.delivered)...)
	}
}

func TestAPeerThatDoesNotKeepOrderGetsOneCallAtATime(t *testing.T) {
	for name, l := range listeners {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		expect.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go answerAsFlume(listener, protocols[name])
		b := newBacklog(t, l.kind, listener.Addr().(*net.TCPAddr).Port, l.keys, 50)
		expect.NoError(t, b.drain(t.Context()))
		if b.mostTaken != 1 {
			t.Errorf("%s: the sink held %d batches at once", name, b.mostTaken)
		}
	}
}

// answerAsFlume answers one connection's calls as if they had no extras.
func answerAsFlume(listener net.Listener, protocol rpc.Protocol) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	defer conn.Close()
	in, reader := rpc.NewMessageReader(conn, 1<<20, nil), protocol.NewResponder()
	caller, responder := protocol.NewCaller(), protocol.NewResponder()
	for ; err == nil; in.Discard() {
		if _, err = reader.ReadRequest(in); err == nil {
			plain := bytes.NewReader(caller.AppendCall(nil, nil, rpc.Extras{}))
			_, _ = responder.ReadRequest(rpc.NewMessageReader(plain, 1<<20, nil))
			reply := responder.AppendReply(nil, true)
			_, err = conn.Write(reply)
			_ = answer(caller, bytes.NewReader(reply))
		}
	}
}

func TestALoadBalancingSinkTakesNothingAhead(t *testing.T) {
	east, west := collect(t, "avro", ""), collect(t, "avro", "")
	b := newBacklog(t, "avro", east.port, "client.type = default_loadbalance\nhosts = h1 h2\nhosts.h2 = "+west.address(), 100)
	expect.NoError(t, b.drain(t.Context()))
	expect.Equal(t, []int{len(east.Events()), len(west.Events())}, 50, 50)
}
