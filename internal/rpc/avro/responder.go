package avro

import (
	"encoding/binary"
	"fmt"

	"flume-agent/internal/avroevent"
	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/rpc"
	"flume-agent/internal/wire"
)

type responder struct {
	protocol *Protocol
	greeted  bool

	// What the request in hand needs in its reply.
	serial    int32
	handshake []byte
	outcome   outcome
}

type outcome int

const (
	handshakeOnly outcome = iota
	status
	unknownMessage
)

func (s *responder) ReadRequest(in *rpc.Inbox) (request rpc.Request, err error) {
	var r *wire.Reader
	if s.serial, r, err = readPack(in); err != nil {
		return request, err
	}
	s.handshake, s.outcome = nil, handshakeOnly
	if !s.greeted {
		if err := s.greet(r); err != nil || !s.greeted {
			return request, err
		}
	}
	skipMetadata(r)
	switch name := avroevent.ReadBytes(r); string(name) {
	case "":
	case "append":
		s.outcome, request = status, rpc.Request{Batch: in.NewBatch(1), Call: components.Append}
		avroevent.Read(r, request.Batch)
	case "appendBatch":
		s.outcome, request = status, rpc.Request{Batch: readEvents(r, in), Call: components.AppendBatch}
	default:
		s.outcome = unknownMessage
	}
	if r.Err() != nil {
		return rpc.Request{}, fmt.Errorf("not a Flume Avro call: %w", r.Err())
	}
	return request, nil
}

func readEvents(r *wire.Reader, in *rpc.Inbox) *event.Batch {
	n := avroevent.ReadBlock(r, wire.EventCost)
	batch := in.NewBatch(n)
	for ; n > 0; n = avroevent.ReadBlock(r, wire.EventCost) {
		for ; n > 0 && r.Err() == nil; n-- {
			avroevent.Read(r, batch)
		}
	}
	return batch
}

// greet reads a handshake and prepares its answer. A client whose declaration
// is neither known nor enclosed is not greeted, and sends its call again.
func (s *responder) greet(r *wire.Reader) error {
	clientHash := readHash(r)
	var text []byte
	if isPresent(r) {
		text = avroevent.ReadBytes(r)
	}
	serverHash := readHash(r)
	if isPresent(r) {
		skipMetadata(r)
	}
	if r.Err() != nil {
		return fmt.Errorf("not an Avro RPC handshake: %w", r.Err())
	}
	if s.greeted = s.protocol.knows(clientHash); !s.greeted && text != nil {
		if err := checkDeclaration(text); err != nil {
			return err
		}
		s.protocol.learn(clientHash)
		s.greeted = true
	}
	switch {
	case !s.greeted:
		s.handshake = declare(matchNone)
	case string(serverHash[:]) != flumeHash:
		s.handshake = declare(matchClient)
	default:
		s.handshake = []byte{matchBoth, null, null, null}
	}
	return nil
}

// declare returns a handshake response that encloses the server's declaration.
func declare(match int64) []byte {
	response := avroevent.AppendBytes(append(binary.AppendVarint(nil, match), present), declaration)
	return append(append(append(response, present), flumeHash...), null)
}

func (s *responder) AppendReply(dst []byte, accepted bool) []byte {
	dst, start := startPack(dst, s.serial)
	dst = append(dst, s.handshake...)
	switch {
	case s.outcome == unknownMessage:
		const stringBranch = 0
		dst = avroevent.AppendBytes(append(dst, emptyMap, isError, stringBranch), "the only messages are append and appendBatch")
	case s.outcome == status && accepted:
		dst = binary.AppendVarint(append(dst, emptyMap, noError), statusOK)
	case s.outcome == status:
		dst = binary.AppendVarint(append(dst, emptyMap, noError), statusFailed)
	}
	return rpc.EndPiece(dst, start)
}
