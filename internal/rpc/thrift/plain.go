package thrift

import (
	"encoding/binary"
	"errors"

	"flume-agent/internal/wire"
)

// plain is Thrift's binary protocol.
type plain struct{}

const (
	plainMark    = 0x80
	plainVersion = 1
)

func (p plain) readEnvelope(r *wire.Reader) envelope {
	first := r.Int32()
	switch {
	case first >= 0:
		// The old form has no version, and starts with the name.
		return envelope{name: r.Take(int64(first)), purpose: purpose(r.Byte()), sequence: r.Int32()}
	case byte(first>>24) == compactMark:
		r.Fail(errors.New("the peer uses protocol = compact, and this side binary"))
	case uint16(first>>16) != plainMark<<8|plainVersion:
		r.Fail(errors.New("it does not start as the binary protocol does"))
	}
	return envelope{purpose: purpose(first), name: p.readBytes(r), sequence: r.Int32()}
}

func (plain) readField(r *wire.Reader, _ int16) field {
	if k := kind(r.Byte()); k != kindStop {
		return field{k, r.Int16()}
	}
	return field{}
}

func (plain) readList(r *wire.Reader) (kind, int64) { return kind(r.Byte()), int64(r.Int32()) }

func (plain) readMap(r *wire.Reader) (key, value kind, n int64) {
	return kind(r.Byte()), kind(r.Byte()), int64(r.Int32())
}

func (plain) readBytes(r *wire.Reader) []byte        { return r.Take(int64(r.Int32())) }
func (plain) readI32(r *wire.Reader) int32           { return r.Int32() }
func (plain) skipInteger(r *wire.Reader, size int64) { r.Take(size) }

func (p plain) appendEnvelope(dst []byte, e envelope) []byte {
	return p.appendI32(appendBytes(p, append(dst, plainMark, plainVersion, 0, byte(e.purpose)), e.name), e.sequence)
}

func (plain) appendField(dst []byte, f field, _ int16) []byte {
	return binary.BigEndian.AppendUint16(append(dst, byte(f.kind)), uint16(f.id))
}

func (p plain) appendList(dst []byte, item kind, n int) []byte {
	return p.appendLength(append(dst, byte(item)), n)
}

func (p plain) appendStringMap(dst []byte, n int) []byte {
	return p.appendLength(append(dst, byte(kindString), byte(kindString)), n)
}

func (p plain) appendLength(dst []byte, n int) []byte { return p.appendI32(dst, int32(n)) }

func (plain) appendI32(dst []byte, n int32) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(n))
}
