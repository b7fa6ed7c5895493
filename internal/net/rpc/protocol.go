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
	Extras
}

// Extras is what a call between two of our agents adds to Flume's, which ignores it. docs/formats/hop.md has the formats.
type Extras struct {
	// Stamp is the encoded once.Stamp of a call that has one. In a request it lives as long as the batch.
	Stamp []byte
	Order Order
}

// ForAnswer returns the extras of the answer to a call with these.
func (e Extras) ForAnswer() Extras {
	if e.Order == Asks {
		return Extras{Order: Asks}
	}
	return Extras{}
}

// Order is how a call relates to the others on its connection.
type Order byte

const (
	// Alone is a call that was sent with no other unanswered, as all of Flume's are.
	Alone Order = iota
	// Asks is Alone, and asks whether the source knows Follows. If it does, its answer carries the same mark.
	Asks
	// Follows is a call that must be taken only if the one before it was accepted.
	Follows
)

// ParseOrder decodes a mark, which may be missing or unknown.
func ParseOrder(mark []byte) Order {
	if len(mark) == 1 && Order(mark[0]) <= Follows {
		return Order(mark[0])
	}
	return Alone
}

// Mark returns the encoding, which for Alone is empty.
func (o Order) Mark() []byte { return marks[o] }

var marks = [...][]byte{Asks: {byte(Asks)}, Follows: {byte(Follows)}}

// Caller is the client's end of one connection.
type Caller interface {
	// AppendCall encodes an appendBatch call. Without extras, it is just as Flume sends it.
	AppendCall(dst []byte, events []flume.Event, extras Extras) []byte
	// ReadReply reads the answer to the oldest call that has none yet, and returns nil if it is OK.
	ReadReply(in *MessageReader) error
	// PeerKeepsOrder reports whether an answer has said that calls may be sent as Follows.
	PeerKeepsOrder() bool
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
