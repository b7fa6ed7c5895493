package avro

import (
	"encoding/binary"
	"fmt"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// AppendEvent appends Flume's event record to dst: a map of string headers, then
// the body. RPC, container files and Kafka all carry it.
func AppendEvent(dst []byte, e *flume.Event) []byte {
	if len(e.Headers) > 0 {
		dst = binary.AppendVarint(dst, int64(len(e.Headers)))
		for i := range e.Headers {
			dst = AppendBytes(AppendBytes(dst, e.Headers[i].Key), e.Headers[i].Value)
		}
	}
	return AppendBytes(append(dst, 0), e.Body)
}

// AppendBytes appends an Avro string or bytes value.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// DecodeEvent adds to batch the event whose record starts data, and returns what
// follows it. The body is a slice of data, which must live as long as the batch.
func DecodeEvent(batch *flume.Batch, data []byte) (rest []byte, err error) {
	const allowance = 64 << 20
	r := wire.NewReader(data, allowance)
	ReadEvent(&r, batch)
	if r.Err() != nil {
		return nil, fmt.Errorf("not an Avro-encoded Flume event: %w", r.Err())
	}
	return data[len(data)-r.Len():], nil
}

// ReadEvent adds the next record's event to batch, unless r fails. The body is not copied.
func ReadEvent(r *wire.Reader, batch *flume.Batch) {
	var headers flume.Headers
	if n := ReadBlock(r, wire.HeaderCost); n > 0 {
		headers = readHeaders(r, batch, n)
	}
	if body := ReadBytes(r); r.Err() == nil {
		batch.Add(headers, body)
	}
}

func readHeaders(r *wire.Reader, batch *flume.Batch, n int) flume.Headers {
	headers := wire.NextHeaders(batch)
	for ; n > 0; n = ReadBlock(r, wire.HeaderCost) {
		for more := n - 1; more >= 0 && r.Err() == nil; more-- {
			headers.Add(ReadBytes(r), ReadBytes(r), more)
		}
	}
	return headers.Done()
}

// ReadBytes reads an Avro string or bytes value, without copying.
func ReadBytes(r *wire.Reader) []byte { return r.Take(r.Varint()) }

// ReadBlock returns the number of items in the next block of an array or map,
// or 0 at its end. The cost is that of wire.Reader.Count.
func ReadBlock(r *wire.Reader, cost int) int {
	n := r.Varint()
	if n == 0 {
		return 0
	}
	if n < 0 {
		n = -n
		r.Varint() // The block's size in bytes, for readers that skip it.
	}
	return r.Count(n, cost)
}
