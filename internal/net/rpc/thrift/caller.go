package thrift

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
)

type caller struct {
	codec
	// sequence and answered are the numbers of the latest call and the latest answer.
	sequence, answered int32
	keepsOrder         bool
}

func (c *caller) AppendCall(dst []byte, events []flume.Event, extras rpc.Extras) []byte {
	c.sequence++
	return c.appendMessage(dst, envelope{"appendBatch", thrift.CALL, c.sequence}, func(ctx context.Context) error {
		return c.writeStruct(ctx, func() error { return errors.Join(c.writeEvents(ctx, events), c.writeExtras(ctx, extras)) })
	})
}

func (c *caller) writeEvents(ctx context.Context, events []flume.Event) error {
	return c.writeField(ctx, field{thrift.LIST, argumentField}, func() error {
		err := c.values.WriteListBegin(ctx, thrift.STRUCT, len(events))
		c.frame.out = appendEvents(c.encoding, c.frame.out, events)
		return err
	})
}

func (c *caller) PeerKeepsOrder() bool { return c.keepsOrder }

var errNoStatus = errors.New("the peer's answer has no status")

func (c *caller) ReadReply(in *rpc.MessageReader) error {
	answer, r, err := c.readEnvelope(in)
	if err != nil {
		return err
	}
	if c.answered++; answer.sequence != c.answered {
		return fmt.Errorf("call %d got the answer to call %d", c.answered, answer.sequence)
	}
	ctx, outcome := context.Background(), errNoStatus
	switch answer.kind {
	case thrift.EXCEPTION:
		raised := thrift.NewTApplicationException(thrift.UNKNOWN_APPLICATION_EXCEPTION, "")
		c.check(raised.Read(ctx, c.values))
		outcome = fmt.Errorf("the peer raised an error: %q", raised.Error())
	case thrift.REPLY:
		var extras rpc.Extras
		c.readStruct(func(f field) bool {
			if f != (field{thrift.I32, resultField}) {
				return c.readExtra(f, &extras)
			}
			status, err := c.values.ReadI32(ctx)
			c.check(err)
			outcome = outcomeOf(status)
			return true
		})
		c.keepsOrder = c.keepsOrder || extras.Order == rpc.Asks
	}
	if r.Err() != nil {
		return fmt.Errorf("not a Flume Thrift answer: %w", r.Err())
	}
	return outcome
}

func outcomeOf(status int32) error {
	switch status {
	case statusOK:
		return nil
	case statusFailed:
		return rpc.ErrRefused
	case statusUnknown:
		return rpc.ErrUnknown
	}
	return errors.New("the peer answered ERROR")
}
