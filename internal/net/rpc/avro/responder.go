package avro

import (
	"encoding/binary"
	"fmt"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

type responder struct {
	protocol  *Protocol
	connected bool

	// What the request in hand needs in its reply.
	serial    int32
	handshake []byte
	outcome   outcome
	extras    rpc.Extras
}

type outcome int

const (
	handshakeOnly outcome = iota
	status
	unknownMessage
)

func (s *responder) ReadRequest(in *rpc.MessageReader) (request rpc.Request, err error) {
	var r *wire.Reader
	s.serial, r, err = readPack(in)
	if err != nil {
		return request, err
	}
	s.handshake, s.outcome = nil, handshakeOnly
	if !s.connected {
		if err := s.readHandshake(r); err != nil || !s.connected {
			return request, err
		}
	}
	extras := readMetadata(r)
	s.extras = extras.ForAnswer()
	switch name := avro.ReadBytes(r); string(name) {
	case "":
	case "append":
		s.outcome, request = status, rpc.Request{Batch: in.NewBatch(1), Call: flume.Append, Extras: extras}
		avro.ReadEvent(r, request.Batch)
	case "appendBatch":
		s.outcome, request = status, rpc.Request{Batch: readEvents(r, in), Call: flume.AppendBatch, Extras: extras}
	default:
		s.outcome = unknownMessage
	}
	if r.Err() != nil {
		return rpc.Request{}, fmt.Errorf("not a Flume Avro call: %w", r.Err())
	}
	return request, nil
}

func readEvents(r *wire.Reader, in *rpc.MessageReader) *flume.Batch {
	n := avro.ReadBlock(r, wire.EventCost)
	batch := in.NewBatch(n)
	for ; n > 0; n = avro.ReadBlock(r, wire.EventCost) {
		for ; n > 0 && r.Err() == nil; n-- {
			avro.ReadEvent(r, batch)
		}
	}
	return batch
}

// readHandshake reads a handshake and prepares its answer. A client whose
// declaration is neither known nor enclosed stays unconnected, and sends its call again.
func (s *responder) readHandshake(r *wire.Reader) error {
	request, err := readHandshakeRequest(r)
	if err != nil {
		return err
	}
	s.connected = s.protocol.knows(request.clientHash)
	if !s.connected && request.clientProtocol != nil {
		if err := checkDeclaration(request.clientProtocol); err != nil {
			return err
		}
		s.protocol.learn(request.clientHash)
		s.connected = true
	}
	switch {
	case !s.connected:
		s.handshake = encodeHandshakeResponse(matchNone)
	case request.serverHash != flumeHash:
		s.handshake = encodeHandshakeResponse(matchClient)
	default:
		s.handshake = encodeHandshakeResponse(matchBoth)
	}
	return nil
}

func (s *responder) AppendReply(dst []byte, accepted bool) []byte {
	if accepted {
		return s.appendStatus(dst, statusOK)
	}
	return s.appendStatus(dst, statusFailed)
}

func (s *responder) AppendUnknown(dst []byte) []byte { return s.appendStatus(dst, statusUnknown) }

func (s *responder) appendStatus(dst []byte, symbol int64) []byte {
	dst, start := startPack(dst, s.serial)
	dst = append(dst, s.handshake...)
	switch s.outcome {
	case unknownMessage:
		const stringBranch = 0
		dst = avro.AppendBytes(append(dst, emptyMap, isError, stringBranch), "the only messages are append and appendBatch")
	case status:
		dst = binary.AppendVarint(append(appendMetadata(dst, s.extras), noError), symbol)
	}
	return rpc.EndPiece(dst, start)
}
