package thrift

import (
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// encoding is what differs between the two protocols. Its primitives are those
// of an event. A field's encoding may depend on the id of the one before it.
type encoding interface {
	newProtocol(thrift.TTransport, *thrift.TConfiguration) thrift.TProtocol
	// versionError explains a message of another protocol, by its first byte.
	versionError(first byte) error

	readField(r *wire.Reader, previous int16) field
	readMap(r *wire.Reader) (key, value thrift.TType, n int64)
	readBytes(r *wire.Reader) []byte

	appendField(dst []byte, f field, previous int16) []byte
	appendStringMap(dst []byte, n int) []byte
	appendLength(dst []byte, n int) []byte
}

func appendEvents(enc encoding, dst []byte, events []flume.Event) []byte {
	for i := range events {
		e := &events[i]
		dst = enc.appendStringMap(enc.appendField(dst, field{thrift.MAP, headersField}, 0), len(e.Headers))
		for _, header := range e.Headers {
			dst = appendBytes(enc, appendBytes(enc, dst, header.Key), header.Value)
		}
		dst = appendBytes(enc, enc.appendField(dst, field{thrift.STRING, bodyField}, headersField), e.Body)
		dst = append(dst, thrift.STOP)
	}
	return dst
}

func appendBytes[T string | []byte](e encoding, dst []byte, value T) []byte {
	return append(e.appendLength(dst, len(value)), value...)
}

func (c *codec) readEvent(r *wire.Reader, batch *flume.Batch) {
	var e flume.Event
	for f := c.readField(r, 0); f.kind != thrift.STOP; f = c.readField(r, f.id) {
		switch {
		case f == field{thrift.MAP, headersField}:
			e.Headers = c.readHeaders(r, batch)
		case f == field{thrift.STRING, bodyField}:
			e.Body = c.readBytes(r)
		case f.kind != inlineBool:
			c.skip(f.kind)
		}
	}
	if e.Body == nil {
		r.Fail(errors.New("an event has no body"))
	}
	batch.Add(e.Headers, e.Body)
}

func (c *codec) readHeaders(r *wire.Reader, batch *flume.Batch) flume.Headers {
	key, value, n := c.readMap(r)
	if n == 0 {
		return nil
	}
	if key != thrift.STRING || value != thrift.STRING {
		r.Fail(errors.New("an event's headers are not strings"))
	}
	headers := wire.NextHeaders(batch)
	for more := r.Count(n, wire.HeaderCost) - 1; more >= 0 && r.Err() == nil; more-- {
		headers.Add(c.readBytes(r), c.readBytes(r), more)
	}
	return headers.Done()
}
