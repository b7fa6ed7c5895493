package thrift_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	apache "github.com/apache/thrift/lib/go/thrift"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/thrift"
	"flume-agent/internal/testing/expect"
)

var ctx = context.Background()

var encodings = map[string]struct {
	ours   rpc.Protocol
	theirs apache.TProtocolFactory
}{
	"compact":    {thrift.Compact, apache.NewTCompactProtocolFactoryConf(nil)},
	"binary":     {thrift.Binary, apache.NewTBinaryProtocolFactoryConf(nil)},
	"old binary": {thrift.Binary, apache.NewTBinaryProtocolFactoryConf(&apache.TConfiguration{TBinaryStrictWrite: new(false)})},
}

// frame returns the message that Apache Thrift writes, with body as the fields of its struct.
func frame(factory apache.TProtocolFactory, name string, purpose apache.TMessageType, body func(apache.TProtocol) error) []byte {
	buffer := apache.NewTMemoryBuffer()
	p := factory.GetProtocol(buffer)
	if err := errors.Join(p.WriteMessageBegin(ctx, name, purpose, 1), p.WriteStructBegin(ctx, ""), body(p), p.WriteFieldStop(ctx)); err != nil {
		panic(err)
	}
	dst, start := rpc.StartPiece(nil)
	return rpc.EndPiece(append(dst, buffer.Bytes()...), start)
}

func readerOf(data []byte) *rpc.MessageReader {
	return rpc.NewMessageReader(bytes.NewReader(data), 1<<20, nil)
}

func writeEvent(p apache.TProtocol, e flume.Event, withUnknownFields bool) error {
	err := p.WriteStructBegin(ctx, "")
	if withUnknownFields {
		err = errors.Join(err, writeUnknownFields(p))
	}
	err = errors.Join(err, p.WriteFieldBegin(ctx, "", apache.MAP, 1), p.WriteMapBegin(ctx, apache.STRING, apache.STRING, len(e.Headers)))
	for _, h := range e.Headers {
		err = errors.Join(err, p.WriteString(ctx, h.Key), p.WriteString(ctx, h.Value))
	}
	return errors.Join(err, p.WriteFieldBegin(ctx, "", apache.STRING, 2), p.WriteBinary(ctx, e.Body), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
}

func writeUnknownFields(p apache.TProtocol) error {
	field := func(kind apache.TType, id int16) error { return p.WriteFieldBegin(ctx, "", kind, id) }
	return errors.Join(
		field(apache.BOOL, 3), p.WriteBool(ctx, false), field(apache.BYTE, 4), p.WriteByte(ctx, 7),
		field(apache.I16, 5), p.WriteI16(ctx, -300), field(apache.I32, 6), p.WriteI32(ctx, 1<<20), field(apache.I64, 700), p.WriteI64(ctx, -1<<62),
		field(apache.DOUBLE, 8), p.WriteDouble(ctx, 0.5), field(apache.UUID, 9), p.WriteUUID(ctx, apache.Tuuid{1}),
		field(apache.SET, 10), p.WriteSetBegin(ctx, apache.BOOL, 2), p.WriteBool(ctx, true), p.WriteBool(ctx, false),
		field(apache.STRUCT, 11), writeEvent(p, flumetest.Event("inner", "k", "v"), false),
	)
}

func writeEvents(events []flume.Event, withUnknownFields bool) func(apache.TProtocol) error {
	return func(p apache.TProtocol) error {
		err := errors.Join(p.WriteFieldBegin(ctx, "", apache.LIST, 1), p.WriteListBegin(ctx, apache.STRUCT, len(events)))
		for _, e := range events {
			err = errors.Join(err, writeEvent(p, e, withUnknownFields))
		}
		return err
	}
}

var anyEvent = rapid.Custom(func(t *rapid.T) flume.Event {
	e := flume.Event{Body: rapid.SliceOf(rapid.Byte()).Draw(t, "body")}
	headers := rapid.MapOf(rapid.StringN(0, 2, -1), rapid.String()).Draw(t, "headers")
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		e.Headers = append(e.Headers, flume.Header{Key: key, Value: headers[key]})
	}
	return e
})

func TestCallsAgreeWithApacheThrift(t *testing.T) {
	for name, e := range encodings {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			events, unknown := rapid.SliceOfN(anyEvent, 0, 20).Draw(t, "events"), rapid.Bool().Draw(t, "unknown fields")
			theirs := frame(e.theirs, "appendBatch", apache.CALL, writeEvents(events, unknown))
			request, err := e.ours.NewResponder().ReadRequest(readerOf(theirs))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := flumetest.Texts(request.Batch.Events), flumetest.Texts(events); !slices.Equal(got, want) {
				t.Fatalf("decoded %q, want %q", got, want)
			}
			if ours := e.ours.NewCaller().AppendCall(nil, events, rpc.Extras{}); !unknown && name != "old binary" && !bytes.Equal(ours, theirs) {
				t.Fatalf("encoded %x, want %x", ours, theirs)
			}
		}))
	}
}

func TestAnUnknownMethodGetsAnException(t *testing.T) {
	for name, e := range encodings {
		responder := e.ours.NewResponder()
		if _, err := responder.ReadRequest(readerOf(frame(e.theirs, "ping", apache.CALL, writeUnknownFields))); err != nil {
			t.Fatal(err)
		}
		answer := responder.AppendReply(nil, false)
		p := e.theirs.GetProtocol(&apache.TMemoryBuffer{Buffer: bytes.NewBuffer(answer[4:])})
		method, purpose, _, err := p.ReadMessageBegin(ctx)
		raised := apache.NewTApplicationException(0, "")
		if err = errors.Join(err, raised.Read(ctx, p)); err != nil || method != "ping" || purpose != apache.EXCEPTION || raised.TypeId() != apache.UNKNOWN_METHOD {
			t.Errorf("%s: answered %q: %v", name, answer, err)
		}
		caller := e.ours.NewCaller()
		caller.AppendCall(nil, nil, rpc.Extras{})
		if err := caller.ReadReply(readerOf(answer)); err == nil || !strings.Contains(err.Error(), raised.Error()) {
			t.Errorf("%s: a client made %v of it", name, err)
		}
	}
}

func TestUnknownArgumentsAreSkipped(t *testing.T) {
	events := []flume.Event{flumetest.Event("one", "k", "v")}
	for name, e := range encodings {
		call := frame(e.theirs, "appendBatch", apache.CALL, func(p apache.TProtocol) error {
			return errors.Join(writeUnknownFields(p), writeEvents(events, true)(p), writeUnknownFields(p))
		})
		request, err := e.ours.NewResponder().ReadRequest(readerOf(call))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		expect.Equal(t, flumetest.Texts(request.Batch.Events), "{k=v} one")
	}
}

// What the reader allocates is metered, and what Apache Thrift would is not.
func TestLongStringsAreNotCopied(t *testing.T) {
	long := strings.Repeat("x", 900_000)
	writeLong := func(p apache.TProtocol) error {
		return errors.Join(p.WriteFieldBegin(ctx, "", apache.STRING, 1), p.WriteString(ctx, long))
	}
	for name, e := range encodings {
		serve := func(in *rpc.MessageReader) error {
			_, err := e.ours.NewResponder().ReadRequest(in)
			return err
		}
		caller := e.ours.NewCaller()
		caller.AppendCall(nil, nil, rpc.Extras{})
		for _, c := range []struct {
			message []byte
			read    func(*rpc.MessageReader) error
			want    string
		}{
			{frame(e.theirs, long, apache.CALL, writeUnknownFields), serve, "not a framed Thrift message"},
			{frame(e.theirs, "append", apache.CALL, writeLong), serve, "it has no events"},
			{frame(e.theirs, "appendBatch", apache.EXCEPTION, writeLong), caller.ReadReply, "raised an error"},
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := c.read(readerOf(c.message))
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), c.want) || allocated > 3<<19 {
				t.Errorf("%s: %d bytes allocated and error %.100v, want %s", name, allocated, err, c.want)
			}
		}
	}
}

// readCall does what Apache Thrift's generated code does, for events with their fields in order.
func readCall(p apache.TProtocol) (headers []map[string]string, bodies [][]byte, err error) {
	_, _, _, _ = p.ReadMessageBegin(ctx)
	_, _, _, _ = p.ReadFieldBegin(ctx)
	_, count, err := p.ReadListBegin(ctx)
	headers, bodies = make([]map[string]string, count), make([][]byte, count)
	for i := 0; i < count && err == nil; i++ {
		_, _ = p.ReadStructBegin(ctx)
		_, _, _, _ = p.ReadFieldBegin(ctx)
		_, _, pairs, _ := p.ReadMapBegin(ctx)
		headers[i] = make(map[string]string, pairs)
		for range pairs {
			key, _ := p.ReadString(ctx)
			headers[i][key], _ = p.ReadString(ctx)
		}
		_, _, _, _ = p.ReadFieldBegin(ctx)
		bodies[i], err = p.ReadBinary(ctx)
		_, _, _, _ = p.ReadFieldBegin(ctx)
		_ = p.ReadStructEnd(ctx)
	}
	return headers, bodies, err
}

func BenchmarkEncodeAndDecode1000Events(b *testing.B) {
	events := slices.Repeat([]flume.Event{flumetest.Event(strings.Repeat("x", 198), "host", "web1")}, 1000)
	for _, name := range []string{"compact", "binary"} {
		e := encodings[name]
		b.Run(name+"/ours", func(b *testing.B) {
			var call []byte
			var pipe bytes.Reader
			caller, responder, in := e.ours.NewCaller(), e.ours.NewResponder(), rpc.NewMessageReader(&pipe, 1<<20, nil)
			b.ReportAllocs()
			for b.Loop() {
				call = caller.AppendCall(call[:0], events, rpc.Extras{})
				pipe.Reset(call)
				request, err := responder.ReadRequest(in)
				if err != nil {
					b.Fatal(err)
				}
				in.Discard()
				request.Batch.Release()
			}
		})
		b.Run(name+"/apache", func(b *testing.B) {
			pipe := apache.NewTMemoryBuffer()
			b.ReportAllocs()
			for b.Loop() {
				pipe.Reset()
				p := e.theirs.GetProtocol(pipe)
				if err := errors.Join(p.WriteMessageBegin(ctx, "appendBatch", apache.CALL, 1), writeEvents(events, false)(p)); err != nil {
					b.Fatal(err)
				}
				if _, bodies, err := readCall(e.theirs.GetProtocol(pipe)); err != nil || len(bodies) != len(events) {
					b.Fatal(len(bodies), err)
				}
			}
		})
	}
}
