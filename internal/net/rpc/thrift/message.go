package thrift

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/format/wire"
	"flume-agent/internal/net/rpc"
)

const (
	maxNameSize = 256
	// maxTextSize is how much of a peer's error message is kept.
	maxTextSize = 500
	// maxDepth is a field's value and Thrift's own limit on what is nested in it.
	maxDepth = 1 + thrift.DEFAULT_RECURSION_DEPTH
)

// codec reads and writes one connection's messages. Apache Thrift does all but
// the events. Its methods take a context, which means nothing on a frame in memory.
type codec struct {
	encoding
	frame *frame
	// envelopes has a limit of its own, since it copies a method's name before we see it.
	envelopes thrift.TProtocol
	values    thrift.TProtocol
}

func newCodec(e encoding) codec {
	f := new(frame)
	return codec{
		encoding:  e,
		frame:     f,
		envelopes: e.newProtocol(f, &thrift.TConfiguration{MaxMessageSize: maxNameSize}),
		// The frame is the limit here: nothing is allocated by a length or a count.
		values: shortStrings{e.newProtocol(f, &thrift.TConfiguration{MaxMessageSize: math.MaxInt32}), e, f},
	}
}

// shortStrings keeps Apache Thrift from copying a long string only to skip it or to log its start.
type shortStrings struct {
	thrift.TProtocol
	encoding encoding
	frame    *frame
}

func (p shortStrings) ReadString(context.Context) (string, error) {
	text := p.encoding.readBytes(p.frame.in)
	return string(text[:min(len(text), maxTextSize)]), p.frame.in.Err()
}

// envelope starts a message.
type envelope struct {
	name     string
	kind     thrift.TMessageType
	sequence int32
}

// readEnvelope reads one frame, and decodes it up to the end of its envelope.
func (c *codec) readEnvelope(in *rpc.MessageReader) (e envelope, r *wire.Reader, err error) {
	if err := in.ReadPiece(0); err != nil {
		return e, nil, err
	}
	r = in.Message()
	c.frame.in = r
	start := r.Rest()
	e.name, e.kind, e.sequence, err = c.envelopes.ReadMessageBegin(context.Background())
	if err == nil {
		return e, r, nil
	}
	if hasCause(err, thrift.BAD_VERSION) {
		err = c.versionError(start[0])
	}
	return e, nil, fmt.Errorf("not a framed Thrift message: %w", err)
}

// readStruct calls read for each field of a struct, and skips those that it declines. Errors go to the frame's reader.
func (c *codec) readStruct(read func(field) (known bool)) {
	ctx := context.Background()
	_, err := c.values.ReadStructBegin(ctx)
	c.check(err)
	for c.frame.in.Err() == nil {
		_, kind, id, err := c.values.ReadFieldBegin(ctx)
		c.check(err)
		if err != nil || kind == thrift.STOP {
			break
		}
		if !read(field{kind, id}) {
			c.skip(kind)
		}
	}
	c.check(c.values.ReadStructEnd(ctx))
}

// skip reads past the value of an unknown field.
func (c *codec) skip(kind thrift.TType) {
	err := thrift.Skip(context.Background(), c.values, kind, maxDepth)
	if hasCause(err, thrift.DEPTH_LIMIT) {
		err = errors.New("its values are nested too deeply")
	}
	c.check(err)
}

func (c *codec) check(err error) {
	if err != nil {
		c.frame.in.Fail(err)
	}
}

func hasCause(err error, cause int) bool {
	failure, ok := errors.AsType[thrift.TProtocolException](err)
	return ok && failure.TypeId() == cause
}

// appendMessage appends a frame with an envelope and what write adds to it.
func (c *codec) appendMessage(dst []byte, e envelope, write func(context.Context) error) []byte {
	ctx := context.Background()
	var start int
	c.frame.out, start = rpc.StartPiece(dst)
	if err := errors.Join(c.envelopes.WriteMessageBegin(ctx, e.name, e.kind, e.sequence), write(ctx)); err != nil {
		panic(err) // A write to memory cannot fail.
	}
	dst, c.frame.out = c.frame.out, nil
	return rpc.EndPiece(dst, start)
}

// writeStruct writes a struct, such as a call's arguments or its result, with the fields that writeFields adds.
func (c *codec) writeStruct(ctx context.Context, writeFields func() error) error {
	p := c.values
	return errors.Join(p.WriteStructBegin(ctx, ""), writeFields(), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
}

func (c *codec) writeField(ctx context.Context, f field, writeValue func() error) error {
	return errors.Join(c.values.WriteFieldBegin(ctx, "", f.kind, f.id), writeValue(), c.values.WriteFieldEnd(ctx))
}
