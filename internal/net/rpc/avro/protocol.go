// Package avro is Flume's AvroSourceProtocol over Avro RPC with Netty's framing.
package avro

import (
	"encoding/binary"
	"fmt"
	"sync"

	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

const (
	// declaration is the protocol as a handshake sends it.
	declaration = `{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":[` +
		`{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},` +
		`{"type":"record","name":"AvroFlumeEvent","fields":[` +
		`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],"messages":{` +
		`"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},` +
		`"appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"response":"Status"}}}`
	// flumeHash is what Flume calls this protocol. Using it spares a round of the handshake.
	flumeHash hash = "\x86\xaa\xda\xe2\xc4\x54\x74\xc0\xfe\x93\xff\xd0\xf2\x35\x0a\x65"
)

// The symbols of the enum Status.
const (
	statusOK = iota
	statusFailed
	statusUnknown
)

// The entries of a message's metadata that hold its extras.
const (
	stampKey = "flume-agent.stamp"
	orderKey = "flume-agent.order"
)

// The encodings of small constants.
const (
	emptyMap         = 0
	noError, isError = 0, 1
)

// Protocol implements rpc.Protocol. The zero value is ready.
type Protocol struct {
	mu sync.Mutex
	// known holds the hashes of clients' declarations that were found compatible.
	known map[hash]bool
}

// NewResponder implements rpc.Protocol.
func (p *Protocol) NewResponder() rpc.Responder { return &responder{protocol: p} }

// NewCaller implements rpc.Protocol.
func (*Protocol) NewCaller() rpc.Caller { return new(caller) }

func (p *Protocol) knows(h hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return h == flumeHash || p.known[h]
}

// learn forgets all when it has too many, which costs each client one more round.
func (p *Protocol) learn(h hash) {
	const most = 1024
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil || len(p.known) >= most {
		p.known = map[hash]bool{}
	}
	p.known[h] = true
}

// readPack reads a message: a serial number, a count of buffers, and the buffers, which may end anywhere.
func readPack(in *rpc.MessageReader) (serial int32, message *wire.Reader, err error) {
	serial, err = in.Int32()
	if err != nil {
		return 0, nil, err
	}
	count, err := in.Int32()
	if err != nil {
		return 0, nil, err
	}
	// Java cuts a message into 8 KiB buffers, and at worst into three an event.
	const mostBuffers = 1 << 22
	if count < 1 || count > mostBuffers {
		return 0, nil, fmt.Errorf("the peer does not speak Avro RPC with Netty's framing: it declares %d buffers", count)
	}
	for more := int(count) - 1; more >= 0; more-- {
		if err := in.ReadPiece(more); err != nil {
			return 0, nil, err
		}
	}
	return serial, in.Message(), nil
}

// startPack appends the framing of a message in one buffer, whose length rpc.EndPiece fills in.
func startPack(dst []byte, serial int32) (_ []byte, start int) {
	return rpc.StartPiece(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(serial)), 1))
}

// readMetadata reads a message's map of bytes, which Flume does not use.
func readMetadata(r *wire.Reader) (extras rpc.Extras) {
	for n := avro.ReadBlock(r, 0); n > 0; n = avro.ReadBlock(r, 0) {
		for range n {
			switch key, value := avro.ReadBytes(r), avro.ReadBytes(r); string(key) {
			case stampKey:
				extras.Stamp = value
			case orderKey:
				extras.Order = rpc.ParseOrder(value)
			}
		}
	}
	return extras
}

func appendMetadata(dst []byte, extras rpc.Extras) []byte {
	return append(appendEntry(appendEntry(dst, stampKey, extras.Stamp), orderKey, extras.Order.Mark()), emptyMap)
}

// appendEntry appends a block of a map with one entry, unless value is empty.
func appendEntry(dst []byte, key string, value []byte) []byte {
	if len(value) == 0 {
		return dst
	}
	return avro.AppendBytes(avro.AppendBytes(binary.AppendVarint(dst, 1), key), value)
}
