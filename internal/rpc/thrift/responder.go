package thrift

import (
	"errors"
	"fmt"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/rpc"
	"flume-agent/internal/wire"
)

type responder struct {
	encoding
	// answer is the envelope of the reply to the request in hand.
	answer envelope
}

func (s *responder) ReadRequest(in *rpc.Inbox) (request rpc.Request, err error) {
	header, r, err := readFrame(s.encoding, in)
	const longestName = 256
	switch {
	case err != nil:
		return request, err
	case header.purpose != call || len(header.name) > longestName:
		return request, errors.New("the peer's Thrift message is not a call")
	}
	s.answer = envelope{append(s.answer.name[:0], header.name...), reply, header.sequence}
	argument := field{kindList, argumentField}
	switch string(header.name) {
	case "appendBatch":
	case "append":
		argument.kind, request.Call = kindStruct, components.Append
	default:
		s.answer.purpose = exception
		return request, nil
	}
	for f := s.readField(r, 0); f.kind != kindStop; f = s.readField(r, f.id) {
		switch {
		case f != argument || request.Batch != nil:
			skip(s.encoding, r, f.kind, 0)
		case f.kind == kindList:
			request.Batch = s.readEvents(r, in)
		default:
			request.Batch = in.NewBatch(1)
			s.readEvent(r, request.Batch)
		}
	}
	if request.Batch == nil {
		r.Fail(errors.New("it has no events"))
	}
	if r.Err() != nil {
		return rpc.Request{}, fmt.Errorf("not a Flume Thrift call: %w", r.Err())
	}
	return request, nil
}

func (s *responder) readEvents(r *wire.Reader, in *rpc.Inbox) *event.Batch {
	item, declared := s.readList(r)
	if declared != 0 && item != kindStruct {
		r.Fail(errors.New("its list does not hold events"))
	}
	n := r.Count(declared, wire.EventCost)
	batch := in.NewBatch(n)
	for ; n > 0 && r.Err() == nil; n-- {
		s.readEvent(r, batch)
	}
	return batch
}

func (s *responder) readEvent(r *wire.Reader, batch *event.Batch) {
	var e event.Event
	for f := s.readField(r, 0); f.kind != kindStop; f = s.readField(r, f.id) {
		switch f {
		case field{kindMap, headersField}:
			e.Headers = s.readHeaders(r, batch)
		case field{kindString, bodyField}:
			e.Body = s.readBytes(r)
		default:
			skip(s.encoding, r, f.kind, 0)
		}
	}
	if e.Body == nil {
		r.Fail(errors.New("an event has no body"))
	}
	batch.Add(e.Headers, e.Body)
}

func (s *responder) readHeaders(r *wire.Reader, batch *event.Batch) event.Headers {
	key, value, n := s.readMap(r)
	if n == 0 {
		return nil
	}
	if key != kindString || value != kindString {
		r.Fail(errors.New("an event's headers are not strings"))
	}
	headers := wire.NextHeaders(batch)
	for more := r.Count(n, wire.HeaderCost) - 1; more >= 0 && r.Err() == nil; more-- {
		headers.Add(s.readBytes(r), s.readBytes(r), more)
	}
	return headers.Done()
}

func (s *responder) AppendReply(dst []byte, accepted bool) []byte {
	dst, start := rpc.StartPiece(dst)
	dst = s.appendEnvelope(dst, s.answer)
	switch result := (field{kindI32, resultField}); {
	case s.answer.purpose == exception:
		const unknownMethod = 1
		dst = appendBytes(s.encoding, s.appendField(dst, field{kindString, messageField}, 0), "the only methods are append and appendBatch")
		dst = s.appendI32(s.appendField(dst, field{kindI32, causeField}, messageField), unknownMethod)
	case accepted:
		dst = s.appendI32(s.appendField(dst, result, 0), statusOK)
	default:
		dst = s.appendI32(s.appendField(dst, result, 0), statusFailed)
	}
	return rpc.EndPiece(append(dst, byte(kindStop)), start)
}
