package rpc_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/testing/expect"
)

// roundTrip returns a function that encodes, reads and decodes a call of 1,000 events, and its answer.
func roundTrip(t testing.TB, protocol rpc.Protocol, headers ...string) func() {
	events := slices.Repeat([]flume.Event{flumetest.Event(strings.Repeat("x", 198), headers...)}, 1000)
	caller, responder := protocol.NewCaller(), protocol.NewResponder()
	var pipe bytes.Reader
	var out []byte
	in := rpc.NewMessageReader(&pipe, 1<<20, nil)
	return func() {
		out = caller.AppendCall(out[:0], events, rpc.Extras{})
		pipe.Reset(out)
		request, err := responder.ReadRequest(in)
		expect.NoError(t, err)
		in.Discard()
		request.Batch.Release()
		out = responder.AppendReply(out[:0], true)
		pipe.Reset(out)
		expect.NoError(t, caller.ReadReply(in))
		in.Discard()
	}
}

func TestACallAllocatesPerBatch(t *testing.T) {
	for name, protocol := range protocols {
		// The bound is loose because pools forget at random under the race detector.
		if n := testing.AllocsPerRun(20, roundTrip(t, protocol, "host", "web1")); n > 20 {
			t.Errorf("%s: %v allocations for 1,000 events", name, n)
		}
	}
}

func BenchmarkCallOf1000(b *testing.B) {
	tenHeaders := strings.Fields("a 1 b 2 c 3 d 4 e 5 f 6 g 7 h 8 i 9 j 10")
	for name, protocol := range protocols {
		for label, headers := range map[string][]string{"bare": nil, "ten-headers": tenHeaders} {
			b.Run(name+"/"+label, func(b *testing.B) {
				call := roundTrip(b, protocol, headers...)
				b.ReportAllocs()
				for b.Loop() {
					call()
				}
			})
		}
	}
}
