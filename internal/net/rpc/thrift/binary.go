package thrift

import (
	"encoding/binary"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"

	"flume-agent/internal/format/wire"
)

// binaryEncoding is Thrift's binary protocol.
type binaryEncoding struct{}

func (binaryEncoding) newProtocol(t thrift.TTransport, limits *thrift.TConfiguration) thrift.TProtocol {
	return thrift.NewTBinaryProtocolConf(t, limits)
}

func (binaryEncoding) versionError(first byte) error {
	if first == thrift.COMPACT_PROTOCOL_ID {
		return errors.New("the peer uses protocol = compact, and this side binary")
	}
	return errors.New("it does not start as the binary protocol does")
}

func (binaryEncoding) readField(r *wire.Reader, _ int16) field {
	if kind := thrift.TType(r.Byte()); kind != thrift.STOP {
		return field{kind, r.Int16()}
	}
	return field{}
}

func (binaryEncoding) readMap(r *wire.Reader) (key, value thrift.TType, n int64) {
	return thrift.TType(r.Byte()), thrift.TType(r.Byte()), int64(r.Int32())
}

func (binaryEncoding) readBytes(r *wire.Reader) []byte { return r.Take(int64(r.Int32())) }

func (binaryEncoding) appendField(dst []byte, f field, _ int16) []byte {
	return binary.BigEndian.AppendUint16(append(dst, byte(f.kind)), uint16(f.id))
}

func (b binaryEncoding) appendStringMap(dst []byte, n int) []byte {
	return b.appendLength(append(dst, thrift.STRING, thrift.STRING), n)
}

func (binaryEncoding) appendLength(dst []byte, n int) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(n))
}
