package serializer

import (
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"io"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/compress"
)

type containerOptions struct {
	BlockSize int    `key:"syncIntervalBytes" default:"2048000" min:"32" max:"1073741824" unit:"bytes" help:"The size at which a block ends, before compression. The end of a batch also ends one."`
	Codec     string `key:"compressionCodec" default:"null" oneof:"null deflate snappy bzip2 xz zstandard" help:"How blocks are compressed."`
}

func (o containerOptions) compressor() compress.Func {
	switch o.Codec {
	case "deflate":
		return compress.Deflate
	case "snappy":
		return func(dst, src []byte) []byte {
			return binary.BigEndian.AppendUint32(compress.Snappy(dst, src), crc32.ChecksumIEEE(src))
		}
	case "bzip2":
		return compress.Bzip2
	case "xz":
		return compress.XZ
	case "zstandard":
		return compress.Zstd
	default:
		return nil
	}
}

// container writes an Avro object container file.
type container struct {
	w         io.Writer
	blockSize int
	compress  compress.Func
	marker    [avro.SyncSize]byte
}

// start writes the header of a file whose records follow schema.
func (o containerOptions) start(w io.Writer, schema string) (*container, error) {
	c := &container{w: w, blockSize: o.BlockSize, compress: o.compressor()}
	_, _ = rand.Read(c.marker[:]) // It never fails.
	_, err := w.Write(avro.AppendHeader(nil, schema, o.Codec, c.marker))
	return c, err
}

// write writes events in blocks, each as the datum that record appends.
func (c *container) write(events []flume.Event, record func(dst []byte, e *flume.Event) []byte) error {
	plain, spare := borrow(), borrow()
	defer buffers.Put(plain)
	defer buffers.Put(spare)
	for len(events) > 0 {
		data, count := (*plain)[:0], 0
		for ; count < len(events) && len(data) < c.blockSize; count++ {
			data = record(data, &events[count])
		}
		events = events[count:]
		block := *spare
		if c.compress != nil {
			data, block = c.compress(block[:0], data), data
		}
		block = append(avro.AppendBytes(binary.AppendVarint(block[:0], int64(count)), data), c.marker[:]...)
		*plain, *spare = data, block
		if _, err := c.w.Write(block); err != nil {
			return err
		}
	}
	return nil
}
