// Package thrift is Flume's ThriftSourceProtocol over framed Thrift:
//
//	struct ThriftFlumeEvent { 1: map<string, string> headers, 2: binary body }
//	enum Status { OK, FAILED, ERROR, UNKNOWN }
//	Status append(1: ThriftFlumeEvent event)
//	Status appendBatch(1: list<ThriftFlumeEvent> events, 18000: optional binary stamp, 18001: optional binary order)
//
// Apache Thrift reads and writes each message around its events. It would
// allocate a map and a copy for each event, so those are written out here, with
// a benchmark against it.
package thrift

import (
	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/net/rpc"
)

// The two protocols.
var (
	Compact rpc.Protocol = protocol{compactEncoding{}}
	Binary  rpc.Protocol = protocol{binaryEncoding{}}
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

func (p protocol) NewResponder() rpc.Responder { return &responder{codec: newCodec(p.encoding)} }
func (p protocol) NewCaller() rpc.Caller       { return &caller{codec: newCodec(p.encoding)} }

// The values of Status.
const (
	statusOK = iota
	statusFailed
	statusError
	statusUnknown
)

// The ids of fields.
const (
	resultField, argumentField = 0, 1
	headersField, bodyField    = 1, 2
	// The extras are fields of our own, far from any that Flume might add.
	stampField, orderField = 18000, 18001
)

type field struct {
	kind thrift.TType
	id   int16
}
