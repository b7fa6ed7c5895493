package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// decompressor undoes the codec of a container's block.
type decompressor func(block []byte) ([]byte, error)

func findDecompressor(name string) (decompressor, error) {
	switch name {
	case "", "null":
		return func(block []byte) ([]byte, error) { return block, nil }, nil
	case "deflate":
		return func(block []byte) ([]byte, error) { return readAll(flate.NewReader(bytes.NewReader(block))) }, nil
	case "bzip2":
		return func(block []byte) ([]byte, error) { return readAll(bzip2.NewReader(bytes.NewReader(block))) }, nil
	case "snappy":
		return fromSnappy, nil
	case "zstandard":
		return fromZstandard, nil
	default:
		return nil, fmt.Errorf("the codec %q is not one of null, deflate, snappy, bzip2 and zstandard", name)
	}
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBlockSize+1))
	if len(data) > maxBlockSize {
		return nil, errTooLarge
	}
	return data, err
}

func fromSnappy(block []byte) ([]byte, error) {
	end := max(0, len(block)-crc32.Size)
	if n, err := snappy.DecodedLen(block[:end]); err == nil && n > maxBlockSize {
		return nil, errTooLarge
	}
	data, err := snappy.Decode(nil, block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("the checksum is wrong")
	}
	return data, err
}

func fromZstandard(block []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockSize))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(block, nil)
}
