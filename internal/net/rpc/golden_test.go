package rpc_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"net"
	"os"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/net/rpc/thrift"
	"flume-agent/internal/testing/expect"
)

var recordedCalls = [][]flume.Event{
	{flumetest.Event("one"), flumetest.Event("\x00\xff", "city", "北京")},
	{flumetest.Event("", "k", "")},
}

var recordings = []struct {
	name, kind, keys string
	protocol         rpc.Protocol
}{
	{"avro", "avro", "", new(avro.Protocol)},
	{"avro-deflate", "avro", "compression-type = deflate", new(avro.Protocol)},
	{"thrift-compact", "thrift", "", thrift.Compact},
	{"thrift-binary", "thrift", "protocol = binary", thrift.Binary},
}

func recorded(t testing.TB, name, side string) []byte {
	data, err := os.ReadFile("testdata/" + name + "." + side + ".bin")
	expect.NoError(t, err)
	return data
}

func inflated(t *testing.T, name string, stream []byte) []byte {
	if name != "avro-deflate" {
		return stream
	}
	r, err := zlib.NewReader(bytes.NewReader(stream))
	expect.NoError(t, err)
	plain, _ := io.ReadAll(r) // The stream is never finished.
	return plain
}

// joined puts each Avro message into one buffer, since where buffers end means nothing.
func joined(kind string, stream []byte) (out []byte) {
	if kind != "avro" {
		return stream
	}
	for len(stream) > 0 {
		var start int
		count := binary.BigEndian.Uint32(stream[4:])
		out, start = rpc.StartPiece(append(append(out, stream[:4]...), 0, 0, 0, 1))
		for stream = stream[8:]; count > 0; count-- {
			end := 4 + binary.BigEndian.Uint32(stream)
			out, stream = append(out, stream[4:end]...), stream[end:]
		}
		rpc.EndPiece(out, start)
	}
	return out
}

func TestSourcesAnswerFlumeAsFlumeDoes(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			c := collect(t, r.kind, r.keys)
			conn := c.send(string(recorded(t, r.name, "client")))
			expect.NoError(t, conn.(*net.TCPConn).CloseWrite())
			got, err := io.ReadAll(conn)
			expect.NoError(t, err)
			expect.Equal(t, inflated(t, r.name, got), joined(r.kind, inflated(t, r.name, recorded(t, r.name, "server")))...)
			c.expect(append(recordedCalls[0], recordedCalls[1]...)...)
			if failures := c.Metrics.Value("EventReadFail"); failures != 0 {
				t.Errorf("a clean goodbye counted as %v failures", failures)
			}
		})
	}
}

func TestClientsCallAsFlumeDoes(t *testing.T) {
	for _, r := range recordings {
		t.Run(r.name, func(t *testing.T) {
			caller := r.protocol.NewCaller()
			in := rpc.NewMessageReader(bytes.NewReader(inflated(t, r.name, recorded(t, r.name, "server"))), 1024, nil)
			var sent []byte
			for _, events := range recordedCalls {
				sent = caller.AppendCall(sent, events, rpc.Extras{})
				expect.NoError(t, caller.ReadReply(in))
				in.Discard()
			}
			expect.Equal(t, sent, joined(r.kind, inflated(t, r.name, recorded(t, r.name, "client")))...)
		})
	}
}
