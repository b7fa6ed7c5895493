// Package rpc is the two ends of Flume's RPC, whatever the encoding: a server
// that offers what it receives to a source's channels, and clients for one host
// or several. The encodings are in the packages below.
package rpc

import (
	"errors"

	"flume-agent/flume"
)

// Protocol is an encoding of Flume's calls. It makes the state of each connection.
type Protocol interface {
	NewResponder() Responder
	NewCaller() Caller
}

// Responder is the server's end of one connection.
type Responder interface {
	// ReadRequest reads and decodes the next request. An error ends the connection.
	ReadRequest(in *MessageReader) (Request, error)
	// AppendReply encodes the answer to the request just read.
	AppendReply(dst []byte, accepted bool) []byte
	// AppendUnknown encodes the answer UNKNOWN instead, which asks the sender to confirm a stamped call.
	AppendUnknown(dst []byte) []byte
}

// Request is a decoded call.
type Request struct {
	// Batch is nil for a request that the protocol answers by itself, such as a handshake.
	Batch *flume.Batch
	Call  flume.Call
	// Stamp is the encoded once.Stamp of a call that has one. It lives as long as the batch.
	Stamp []byte
}

// Caller is the client's end of one connection.
type Caller interface {
	// AppendCall encodes an appendBatch call. Without a stamp, it is just as Flume sends it.
	AppendCall(dst []byte, events []flume.Event, stamp []byte) []byte
	// ReadReply reads the answer to that call, and returns nil if it is OK.
	ReadReply(in *MessageReader) error
}

// Errors of ReadReply after which the connection is still good.
var (
	// ErrRefused is the status FAILED.
	ErrRefused = errors.New("the peer answered FAILED, which mostly means that its channel is full")
	// ErrUnknown is the status UNKNOWN.
	ErrUnknown = errors.New("the peer answered UNKNOWN")
	// ErrRepeat asks for the call to be encoded and sent again, as a handshake may need.
	ErrRepeat = errors.New("the peer asks for the call again")
)
