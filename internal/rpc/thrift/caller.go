package thrift

import (
	"errors"
	"fmt"

	"flume-agent/internal/event"
	"flume-agent/internal/rpc"
)

type caller struct {
	encoding
	sequence int32
}

var appendBatch = []byte("appendBatch")

func (c *caller) AppendCall(dst []byte, events []event.Event) []byte {
	c.sequence++
	dst, start := rpc.StartPiece(dst)
	dst = c.appendEnvelope(dst, envelope{appendBatch, call, c.sequence})
	dst = c.appendList(c.appendField(dst, field{kindList, argumentField}, 0), kindStruct, len(events))
	for i := range events {
		e := &events[i]
		dst = c.appendStringMap(c.appendField(dst, field{kindMap, headersField}, 0), len(e.Headers))
		for _, header := range e.Headers {
			dst = appendBytes(c.encoding, appendBytes(c.encoding, dst, header.Key), header.Value)
		}
		dst = appendBytes(c.encoding, c.appendField(dst, field{kindString, bodyField}, headersField), e.Body)
		dst = append(dst, byte(kindStop))
	}
	return rpc.EndPiece(append(dst, byte(kindStop)), start)
}

func (c *caller) ReadReply(in *rpc.Inbox) error {
	header, r, err := readFrame(c.encoding, in)
	if err != nil {
		return err
	}
	if header.sequence != c.sequence {
		return fmt.Errorf("call %d got the answer to call %d", c.sequence, header.sequence)
	}
	outcome := errors.New("the peer's answer has no status")
	for f := c.readField(r, 0); f.kind != kindStop; f = c.readField(r, f.id) {
		switch {
		case header.purpose == reply && f == field{kindI32, resultField}:
			outcome = statusError(c.readI32(r))
		case header.purpose == exception && f == field{kindString, messageField}:
			outcome = fmt.Errorf("the peer raised an error: %.500q", c.readBytes(r))
		default:
			skip(c.encoding, r, f.kind, 0)
		}
	}
	if r.Err() != nil {
		return fmt.Errorf("not a Flume Thrift answer: %w", r.Err())
	}
	return outcome
}

func statusError(status int32) error {
	switch status {
	case statusOK:
		return nil
	case statusFailed:
		return rpc.ErrRefused
	}
	return errors.New("the peer answered ERROR or UNKNOWN")
}
