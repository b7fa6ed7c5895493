package rpc_test

import (
	"bytes"
	"compress/zlib"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/net/rpc/thrift"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

func ints(numbers ...uint32) string {
	var data []byte
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint32(data, n)
	}
	return string(data)
}

func framed(message string) string { return ints(uint32(len(message))) + message }

func compressed(t *testing.T, data string) string {
	var stream bytes.Buffer
	w := zlib.NewWriter(&stream)
	_, err := io.WriteString(w, data)
	expect.NoError(t, errors.Join(err, w.Flush()))
	return stream.String()
}

func TestBadInputClosesOnlyItsConnection(t *testing.T) {
	const deflate, small, hasty = "compression-type = deflate\n", "maxRequestSize = 100000\n", "readTimeout = 50\n"
	const thriftCall = "\x82\x21\x01\x0bappendBatch"
	avroCall := func(events []flume.Event) string {
		return string(new(avro.Protocol).NewCaller().AppendCall(nil, events, rpc.Extras{}))
	}
	for name, bad := range map[string]struct{ kind, keys, input, logged string }{
		"HTTP":                  {"avro", "", "GET / HTTP/1.1\r\n\r\n", "speaks HTTP"},
		"text":                  {"thrift", "", "hello, world\n", "speaks another protocol"},
		"a huge buffer":         {"avro", "", ints(1, 1, 1<<31-1), "maxRequestSize"},
		"a negative length":     {"thrift", "", ints(1<<32 - 1), "maxRequestSize"},
		"a huge buffer count":   {"avro", "", ints(1, 1<<31-1), "2147483647 buffers"},
		"an empty frame":        {"thrift", "", ints(0), "not a framed Thrift message"},
		"a huge event count":    {"thrift", "", framed(thriftCall + "\x19\xfc\xff\xff\xff\xff\x07"), "items are declared"},
		"endless nesting":       {"thrift", "", framed(thriftCall + strings.Repeat("\x2c", 1000)), "nested too deeply"},
		"an event with no body": {"thrift", "", framed(thriftCall + "\x19\x1c\x1b\x00\x00\x00"), "no body"},
		"a bomb":                {"avro", deflate + small, compressed(t, ints(1, 1000)+strings.Repeat(framed(string(make([]byte, 1000))), 1000)), "maxRequestSize"},
		"a bomb of events":      {"avro", small, avroCall(make([]flume.Event, 40_000)), "too many events"},
		"broken deflate":        {"avro", deflate, "\x78\x9c\xff\xff\xff\xff", "not a sound deflate stream"},
		"half a request":        {"avro", hasty, avroCall(mixed)[:1000], "stalled"},
		"half a deflated one":   {"avro", hasty + deflate, compressed(t, avroCall(mixed)[:1000]), "stalled"},
		"two bytes":             {"thrift", hasty, "\x00\x00", "sent only"},
	} {
		t.Run(name, func(t *testing.T) {
			c := collect(t, bad.kind, bad.keys)
			if _, err := io.Copy(io.Discard, c.send(bad.input)); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the connection stayed open")
			}
			c.awaitWarning(bad.logged)
			sinkKeys := ""
			if strings.Contains(bad.keys, deflate) {
				sinkKeys = deflate
			}
			expect.NoError(t, c.sink(bad.kind, sinkKeys).Write(t.Context(), mixed[:1]))
			c.expect(mixed[0])
		})
	}
}

func TestAStalledSenderDelaysNoOther(t *testing.T) {
	const deflate = "compression-type = deflate\n"
	most := ints(200_000) + strings.Repeat("x", 199_999)
	for name, stalled := range map[string]struct{ kind, keys, input string }{
		"avro":    {"avro", "", ints(1, 1) + most},
		"deflate": {"avro", deflate, compressed(t, ints(1, 1)+most)},
		"thrift":  {"thrift", "", most},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := collect(t, stalled.kind, stalled.keys+"requestBudget = 1000\nreadTimeout = 3600000")
			c.send(stalled.input)
			sink := c.sink(stalled.kind, stalled.keys)
			expect.Eventually(t, "an eviction", func() bool {
				expect.NoError(t, sink.Write(t.Context(), mixed))
				return c.Metrics.Value("EventReadFail") > 0
			})
			c.awaitWarning("while others waited")
		})
	}
}

func TestAStalledTLSSenderDelaysNoOther(t *testing.T) {
	c := collect(t, "thrift", "requestBudget = 1000\nreadTimeout = 3600000\nssl = true\n"+tlstest.NewAuthority(t).KeystoreKeys())
	stalled := tls.Client(c.send(""), &tls.Config{InsecureSkipVerify: true})
	_, err := io.WriteString(stalled, ints(2000)+"few bytes")
	expect.NoError(t, err)
	sink := c.sink("thrift", "ssl = true\ntrust-all-certs = true")
	expect.Eventually(t, "an eviction", func() bool {
		expect.NoError(t, sink.Write(t.Context(), mixed))
		return c.Metrics.Value("EventReadFail") > 0
	})
	c.awaitWarning("while others waited")
}

func TestADeclaredLengthIsNotAllocatedOnTrust(t *testing.T) {
	in := rpc.NewMessageReader(strings.NewReader(ints(60<<20)+"few bytes"), 64<<20, nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect.Error(t, in.ReadPiece(0), "left in the middle")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
		t.Errorf("%d bytes allocated", allocated)
	}
}

var protocols = map[string]rpc.Protocol{"avro": new(avro.Protocol), "thrift-compact": thrift.Compact, "thrift-binary": thrift.Binary}

// FuzzRequests checks that whatever a responder takes survives another hop.
func FuzzRequests(f *testing.F) {
	for name := range protocols {
		f.Add(recorded(f, name, "client"))
		_, call := stamped(name, "stamp")
		f.Add([]byte(call))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, protocol := range protocols {
			in, responder := rpc.NewMessageReader(bytes.NewReader(stream), 1<<16, nil), protocol.NewResponder()
			for request, err := responder.ReadRequest(in); err == nil; request, err = responder.ReadRequest(in) {
				in.Discard()
				responder.AppendReply(nil, true)
				if request.Batch != nil {
					call := protocol.NewCaller().AppendCall(nil, request.Batch.Events, request.Extras)
					again, err := protocol.NewResponder().ReadRequest(rpc.NewMessageReader(bytes.NewReader(call), 1<<20, nil))
					expect.NoError(t, err)
					expect.Equal(t, flumetest.Texts(again.Batch.Events), flumetest.Texts(request.Batch.Events)...)
					expect.Equal(t, again.Stamp, request.Stamp...)
				}
			}
		}
	})
}

// FuzzReplies checks that no answer crashes a client, and that a part of one is never taken for OK.
func FuzzReplies(f *testing.F) {
	for name := range protocols {
		f.Add(recorded(f, name, "server"))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, protocol := range protocols {
			isOK := func(n int) bool {
				caller := protocol.NewCaller()
				caller.AppendCall(nil, nil, rpc.Extras{})
				return caller.ReadReply(rpc.NewMessageReader(bytes.NewReader(stream[:n]), 1<<16, nil)) == nil
			}
			if isOK(len(stream)) && isOK(8) {
				t.Fatal("eight bytes were taken for a whole answer")
			}
		}
	})
}
