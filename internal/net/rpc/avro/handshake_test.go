package avro

import (
	"bytes"
	"crypto/md5"
	"errors"
	"strings"
	"testing"

	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

// pack frames a message in buffers of seven bytes.
func pack(serial byte, message string) *rpc.MessageReader {
	stream := []byte{0, 0, 0, serial, 0, 0, 0, byte((len(message) + 6) / 7)}
	for ; message != ""; message = message[min(7, len(message)):] {
		piece := message[:min(7, len(message))]
		stream = append(append(stream, 0, 0, 0, byte(len(piece))), piece...)
	}
	return rpc.NewMessageReader(bytes.NewReader(stream), 1<<20, nil)
}

func text(s string) string { return string(avro.AppendBytes(nil, s)) }

// The server's handshakes that enclose its declaration.
var (
	knownClient   = "\x02\x02" + text(declaration) + "\x02" + string(flumeHash) + "\x00"
	unknownClient = "\x04" + knownClient[1:]
)

// hello is the handshake of a client with a declaration of its own, which it supposes the server to share.
func hello(declared string, enclose bool) string {
	sum := md5.Sum([]byte(declared))
	if enclose {
		return string(sum[:]) + "\x02" + text(declared) + string(sum[:]) + "\x00"
	}
	return string(sum[:]) + "\x00" + string(sum[:]) + "\x00"
}

func TestAnotherClientsHandshake(t *testing.T) {
	const framing, ok, oneEvent = 12, "\x00\x00\x00", "\x00\x0cappend\x00\x02x"
	theirs, protocol := strings.ReplaceAll(declaration, ",", ", "), new(Protocol)
	first, second := protocol.NewResponder(), protocol.NewResponder()
	for i, step := range []struct {
		responder    rpc.Responder
		request      string
		answer       string
		carriesEvent bool
	}{
		{first, hello(theirs, false) + oneEvent, unknownClient, false},
		{first, hello(theirs, true) + oneEvent, knownClient + ok, true},
		{first, "\x02\x02k\x02v" + oneEvent, ok, true},
		{first, "\x00\x08ping", "\x00\x01\x00" + text("the only messages are append and appendBatch"), false},
		{second, hello(theirs, false) + "\x00\x00", knownClient, false},
		{second, oneEvent, ok, true},
	} {
		request, err := step.responder.ReadRequest(pack(1, step.request))
		if err != nil || (request.Batch != nil) != step.carriesEvent {
			t.Fatalf("step %d: batch %v, error %v", i, request.Batch, err)
		}
		if answer := step.responder.AppendReply(nil, true)[framing:]; string(answer) != step.answer {
			t.Fatalf("step %d: answered %q, want %q", i, answer, step.answer)
		}
	}
}

func TestAServerThatNeedsTheDeclaration(t *testing.T) {
	c := new(caller)
	c.AppendCall(nil, nil, rpc.Extras{})
	if err := c.ReadReply(pack(1, unknownClient)); !errors.Is(err, rpc.ErrRepeat) {
		t.Fatal(err)
	}
	if !bytes.Contains(c.AppendCall(nil, nil, rpc.Extras{}), []byte(declaration)) {
		t.Fatal("the second call does not enclose the declaration")
	}
	if err := c.ReadReply(pack(2, knownClient+"\x00\x00\x00")); err != nil {
		t.Fatal(err)
	}
	c.AppendCall(nil, nil, rpc.Extras{})
	if err := c.ReadReply(pack(3, "\x00\x01\x00"+text("boom"))); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Fatalf("a remote error gave %v", err)
	}
}

func TestDeclarations(t *testing.T) {
	for _, c := range []struct {
		old, replacement string
		compatible       bool
	}{
		{`"values":"string"`, `"values":{"type":"string","avro.java.string":"String"}`, true},
		{`"items":"AvroFlumeEvent"`, `"items":"org.apache.flume.source.avro.AvroFlumeEvent"`, true},
		{`"type":"bytes"`, `"type":{"type":"bytes"},"doc":"the body"`, true},
		{`"appendBatch"`, `"other"`, true},
		{`"types":[`, `"types":[{"type":"error","name":"Unused","fields":[{"name":"later","type":["Status","Missing"]}]},`, true},
		{`"name":"Status"`, `"name":"Status","namespace":"elsewhere","size":"small"`, true},
		{`"name":"body"`, `"name":"正文","default":null`, true},
		{`"response":"Status"`, `"response":"Missing"`, false},
		{`"append`, `"other`, false},
		{`"type":"bytes"`, `"type":["null","bytes"]`, false},
		{`"fields":[`, `"fields":[{"name":"id","type":"long"},`, false},
		{`"OK","FAILED"`, `"FAILED","OK"`, false},
		{`{"type":"map","values":"string"}`, `"AvroFlumeEvent"`, false},
		{`{"protocol"`, `protocol`, false},
	} {
		if err := checkDeclaration([]byte(strings.ReplaceAll(declaration, c.old, c.replacement))); (err == nil) != c.compatible {
			t.Errorf("with %s: %v", c.replacement, err)
		}
	}
}

func TestMetadataInAHandshake(t *testing.T) {
	const entry, call = "\x02k\x02v", "\x00\x00"
	start := string(flumeHash) + "\x00" + string(flumeHash) + "\x02"
	for name, c := range map[string]struct{ metadata, want string }{
		"a key twice":   {"\x04" + entry + entry + "\x00", ""},
		"a sized block": {"\x01\x08" + entry + "\x00", ""},
		"a false count": {"\xfe\xff\xff\xff\x0f" + entry, "ends in the middle"},
		"many blocks":   {strings.Repeat("\x02"+entry, maxHandshakeValues) + "\x00", "too many values"},
	} {
		r := wire.NewReader([]byte(start+c.metadata+call), 0)
		_, err := readHandshakeRequest(&r)
		if c.want == "" && (err != nil || string(r.Rest()) != call) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: %d bytes left, error %v", name, r.Len(), err)
		}
	}
}

func FuzzDeclaration(f *testing.F) {
	f.Add(declaration)
	f.Fuzz(func(t *testing.T, text string) {
		if checkDeclaration([]byte(text)) == nil && !strings.ContainsAny(text, `\O`) {
			t.Fatal("a protocol without the status OK was accepted")
		}
	})
}
