package thrift

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

type responder struct {
	codec
	// answer and extras are for the reply to the request in hand.
	answer envelope
	extras rpc.Extras
}

func (s *responder) ReadRequest(in *rpc.MessageReader) (request rpc.Request, err error) {
	call, r, err := s.readEnvelope(in)
	switch {
	case err != nil:
		return request, err
	case call.kind != thrift.CALL:
		return request, errors.New("the peer's Thrift message is not a call")
	}
	s.answer = envelope{call.name, thrift.REPLY, call.sequence}
	argument := field{thrift.LIST, argumentField}
	switch call.name {
	case "appendBatch":
	case "append":
		argument.kind, request.Call = thrift.STRUCT, flume.Append
	default:
		s.answer.kind = thrift.EXCEPTION
		return request, nil
	}
	s.readStruct(func(f field) bool {
		switch {
		case f != argument || request.Batch != nil:
			return s.readExtra(f, &request.Extras)
		case f.kind == thrift.LIST:
			request.Batch = s.readEvents(r, in)
		default:
			request.Batch = in.NewBatch(1)
			s.readEvent(r, request.Batch)
		}
		return true
	})
	s.extras = request.ForAnswer()
	if request.Batch == nil {
		r.Fail(errors.New("it has no events"))
	}
	if r.Err() != nil {
		return rpc.Request{}, fmt.Errorf("not a Flume Thrift call: %w", r.Err())
	}
	return request, nil
}

func (s *responder) readEvents(r *wire.Reader, in *rpc.MessageReader) *flume.Batch {
	item, declared, err := s.values.ReadListBegin(context.Background())
	s.check(err)
	if declared != 0 && item != thrift.STRUCT {
		r.Fail(errors.New("its list does not hold events"))
	}
	n := r.Count(int64(declared), wire.EventCost)
	batch := in.NewBatch(n)
	for ; n > 0 && r.Err() == nil; n-- {
		s.readEvent(r, batch)
	}
	return batch
}

func (s *responder) AppendReply(dst []byte, accepted bool) []byte {
	if accepted {
		return s.appendStatus(dst, statusOK)
	}
	return s.appendStatus(dst, statusFailed)
}

func (s *responder) AppendUnknown(dst []byte) []byte { return s.appendStatus(dst, statusUnknown) }

func (s *responder) appendStatus(dst []byte, status int32) []byte {
	return s.appendMessage(dst, s.answer, func(ctx context.Context) error {
		if s.answer.kind == thrift.EXCEPTION {
			return thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, "the only methods are append and appendBatch").Write(ctx, s.values)
		}
		return s.writeStruct(ctx, func() error {
			err := s.writeField(ctx, field{thrift.I32, resultField}, func() error { return s.values.WriteI32(ctx, status) })
			return errors.Join(err, s.writeExtras(ctx, s.extras))
		})
	})
}
