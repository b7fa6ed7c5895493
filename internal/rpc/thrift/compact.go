package thrift

import (
	"encoding/binary"
	"errors"

	"flume-agent/internal/wire"
)

// compact is Thrift's compact protocol.
type compact struct{}

const (
	compactMark    = 0x82
	compactVersion = 1
	// longList in place of a list's size says that the size follows.
	longList = 15
)

// compactKinds is the kind that each four-bit code stands for.
var compactKinds = [16]kind{
	kindStop, kindBool, kindBool, kindByte, kindI16, kindI32, kindI64, kindDouble,
	kindString, kindList, kindSet, kindMap, kindStruct, kindUUID, kindUnknown, kindUnknown,
}

// compactCodes is the reverse, for the kinds that are written.
var compactCodes = [...]byte{kindI32: 5, kindString: 8, kindList: 9, kindMap: 11, kindStruct: 12}

func kindOf(code byte) kind { return compactKinds[code&0xf] }
func codeOf(k kind) byte    { return compactCodes[k] }

func (c compact) readEnvelope(r *wire.Reader) envelope {
	switch mark := r.Byte(); mark {
	case compactMark:
	case plainMark:
		r.Fail(errors.New("the peer uses protocol = binary, and this side compact"))
	default:
		r.Fail(errors.New("it does not start as the compact protocol does"))
	}
	return envelope{purpose: purpose(r.Byte() >> 5), sequence: int32(r.Uvarint()), name: c.readBytes(r)}
}

func (compact) readField(r *wire.Reader, previous int16) field {
	header := r.Byte()
	f := field{kindOf(header), previous + int16(header>>4)}
	if f.kind != kindStop && header>>4 == 0 {
		f.id = int16(r.Varint())
	}
	if f.kind == kindBool {
		f.kind = kindFlag
	}
	return f
}

func (compact) readList(r *wire.Reader) (kind, int64) {
	header := r.Byte()
	if header>>4 == longList {
		return kindOf(header), int64(r.Uvarint())
	}
	return kindOf(header), int64(header >> 4)
}

func (compact) readMap(r *wire.Reader) (key, value kind, n int64) {
	if n = int64(r.Uvarint()); n == 0 {
		return kindStop, kindStop, 0
	}
	codes := r.Byte()
	return kindOf(codes >> 4), kindOf(codes), n
}

func (compact) readBytes(r *wire.Reader) []byte     { return r.Take(int64(r.Uvarint())) }
func (compact) readI32(r *wire.Reader) int32        { return int32(r.Varint()) }
func (compact) skipInteger(r *wire.Reader, _ int64) { r.Uvarint() }

func (c compact) appendEnvelope(dst []byte, e envelope) []byte {
	dst = append(dst, compactMark, byte(e.purpose)<<5|compactVersion)
	return appendBytes(c, binary.AppendUvarint(dst, uint64(uint32(e.sequence))), e.name)
}

func (compact) appendField(dst []byte, f field, previous int16) []byte {
	if step := f.id - previous; step > 0 && step < 16 {
		return append(dst, byte(step)<<4|codeOf(f.kind))
	}
	return binary.AppendVarint(append(dst, codeOf(f.kind)), int64(f.id))
}

func (c compact) appendList(dst []byte, item kind, n int) []byte {
	if n < longList {
		return append(dst, byte(n)<<4|codeOf(item))
	}
	return c.appendLength(append(dst, longList<<4|codeOf(item)), n)
}

func (c compact) appendStringMap(dst []byte, n int) []byte {
	if n == 0 {
		return append(dst, 0)
	}
	return append(c.appendLength(dst, n), codeOf(kindString)<<4|codeOf(kindString))
}

func (compact) appendLength(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }
func (compact) appendI32(dst []byte, n int32) []byte  { return binary.AppendVarint(dst, int64(n)) }
