package thrift

import (
	"encoding/binary"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/format/wire"
)

// compactEncoding is Thrift's compact protocol.
type compactEncoding struct{}

// Two types that Thrift does not have.
const (
	// inlineBool is a boolean field, whose value is in its header: there is nothing to skip.
	inlineBool  thrift.TType = 254
	unknownType thrift.TType = 255
)

// compactTypes is the type that each four-bit code stands for.
var compactTypes = [16]thrift.TType{
	thrift.STOP, inlineBool, inlineBool, thrift.BYTE, thrift.I16, thrift.I32, thrift.I64, thrift.DOUBLE,
	thrift.STRING, thrift.LIST, thrift.SET, thrift.MAP, thrift.STRUCT, thrift.UUID, unknownType, unknownType,
}

// compactCodes is the reverse, for the types that an event has.
var compactCodes = [...]byte{thrift.STRING: thrift.COMPACT_BINARY, thrift.MAP: thrift.COMPACT_MAP}

func typeOf(code byte) thrift.TType { return compactTypes[code&0xf] }

func (compactEncoding) newProtocol(t thrift.TTransport, limits *thrift.TConfiguration) thrift.TProtocol {
	return thrift.NewTCompactProtocolConf(t, limits)
}

func (compactEncoding) versionError(first byte) error {
	if first == thrift.VERSION_1>>24 {
		return errors.New("the peer uses protocol = binary, and this side compact")
	}
	return errors.New("it does not start as the compact protocol does")
}

func (compactEncoding) readField(r *wire.Reader, previous int16) field {
	header := r.Byte()
	f := field{typeOf(header), previous + int16(header>>4)}
	if f.kind != thrift.STOP && header>>4 == 0 {
		f.id = int16(r.Varint())
	}
	return f
}

func (compactEncoding) readMap(r *wire.Reader) (key, value thrift.TType, n int64) {
	n = int64(r.Uvarint())
	if n == 0 {
		return thrift.STOP, thrift.STOP, 0
	}
	codes := r.Byte()
	return typeOf(codes >> 4), typeOf(codes), n
}

func (compactEncoding) readBytes(r *wire.Reader) []byte { return r.Take(int64(r.Uvarint())) }

// appendField has only the short form, since an event's ids are consecutive.
func (compactEncoding) appendField(dst []byte, f field, previous int16) []byte {
	return append(dst, byte(f.id-previous)<<4|compactCodes[f.kind])
}

func (c compactEncoding) appendStringMap(dst []byte, n int) []byte {
	if n == 0 {
		return append(dst, 0)
	}
	return append(c.appendLength(dst, n), thrift.COMPACT_BINARY<<4|thrift.COMPACT_BINARY)
}

func (compactEncoding) appendLength(dst []byte, n int) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}
