package thrift

import (
	"context"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/net/rpc"
)

// readExtra reads a field into extras, if it is one of theirs.
func (c *codec) readExtra(f field, extras *rpc.Extras) (known bool) {
	switch f {
	case field{thrift.STRING, stampField}:
		extras.Stamp = c.readBytes(c.frame.in)
	case field{thrift.STRING, orderField}:
		extras.Order = rpc.ParseOrder(c.readBytes(c.frame.in))
	default:
		return false
	}
	return true
}

func (c *codec) writeExtras(ctx context.Context, extras rpc.Extras) error {
	return errors.Join(c.writeOptional(ctx, stampField, extras.Stamp), c.writeOptional(ctx, orderField, extras.Order.Mark()))
}

func (c *codec) writeOptional(ctx context.Context, id int16, value []byte) error {
	if len(value) == 0 {
		return nil
	}
	return c.writeField(ctx, field{thrift.STRING, id}, func() error { return c.values.WriteBinary(ctx, value) })
}
