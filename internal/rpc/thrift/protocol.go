// Package thrift is Flume's ThriftSourceProtocol over framed Thrift:
//
//	struct ThriftFlumeEvent { 1: map<string, string> headers, 2: binary body }
//	enum Status { OK, FAILED, ERROR, UNKNOWN }
//	Status append(1: ThriftFlumeEvent event)
//	Status appendBatch(1: list<ThriftFlumeEvent> events)
//
// Generated code would allocate a map and a copy for each event, so the two
// encodings are written out here, and tested against Apache Thrift's.
package thrift

import (
	"fmt"

	"flume-agent/internal/rpc"
	"flume-agent/internal/wire"
)

// The two protocols.
var (
	Compact rpc.Protocol = protocol{compact{}}
	Binary  rpc.Protocol = protocol{plain{}}
)

// Options is the keys that both ends have.
type Options struct {
	Encoding string `key:"protocol" default:"compact" oneof:"compact binary" help:"Thrift's encoding, which must be the same on both sides."`
}

// Protocol returns the protocol that the keys name.
func (o Options) Protocol() rpc.Protocol {
	if o.Encoding == "binary" {
		return Binary
	}
	return Compact
}

type protocol struct{ encoding }

func (p protocol) NewResponder() rpc.Responder { return &responder{encoding: p.encoding} }
func (p protocol) NewCaller() rpc.Caller       { return &caller{encoding: p.encoding} }

// The values of Status that have a meaning here.
const (
	statusOK = iota
	statusFailed
)

// The ids of fields.
const (
	resultField, argumentField = 0, 1
	headersField, bodyField    = 1, 2
	messageField, causeField   = 1, 2
)

// kind is a value's type, by the binary protocol's numbers.
type kind byte

const (
	kindStop   kind = 0
	kindBool   kind = 2
	kindByte   kind = 3
	kindDouble kind = 4
	kindI16    kind = 6
	kindI32    kind = 8
	kindI64    kind = 10
	kindString kind = 11
	kindStruct kind = 12
	kindMap    kind = 13
	kindSet    kind = 14
	kindList   kind = 15
	kindUUID   kind = 16
	// kindFlag is the compact protocol's boolean field, whose value is in its header.
	kindFlag    kind = 254
	kindUnknown kind = 255
)

// envelope starts a message.
type envelope struct {
	name     []byte
	purpose  purpose
	sequence int32
}

type purpose byte

const (
	call purpose = iota + 1
	reply
	exception
)

type field struct {
	kind kind
	id   int16
}

// encoding is Thrift's primitives. A field's encoding may depend on the id of the one before it.
type encoding interface {
	readEnvelope(r *wire.Reader) envelope
	readField(r *wire.Reader, previous int16) field
	readList(r *wire.Reader) (item kind, n int64)
	readMap(r *wire.Reader) (key, value kind, n int64)
	readBytes(r *wire.Reader) []byte
	readI32(r *wire.Reader) int32
	skipInteger(r *wire.Reader, size int64)

	appendEnvelope(dst []byte, e envelope) []byte
	appendField(dst []byte, f field, previous int16) []byte
	appendList(dst []byte, item kind, n int) []byte
	appendStringMap(dst []byte, n int) []byte
	appendLength(dst []byte, n int) []byte
	appendI32(dst []byte, n int32) []byte
}

func appendBytes[T string | []byte](e encoding, dst []byte, value T) []byte {
	return append(e.appendLength(dst, len(value)), value...)
}

// readFrame reads one message, up to the end of its envelope.
func readFrame(e encoding, in *rpc.Inbox) (envelope, *wire.Reader, error) {
	if err := in.ReadPiece(0); err != nil {
		return envelope{}, nil, err
	}
	r := in.Message()
	header := e.readEnvelope(r)
	if r.Err() != nil {
		return envelope{}, nil, fmt.Errorf("not a framed Thrift message: %w", r.Err())
	}
	return header, r, nil
}
