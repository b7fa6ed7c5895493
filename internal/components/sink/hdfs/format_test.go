package hdfs

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"flume-agent/internal/testing/expect"
)

// decompress reads the joined streams of the codec with that extension.
func decompress(t *testing.T, extension string, data []byte) string {
	var plain bytes.Buffer
	for in := bytes.NewBuffer(data); in.Len() > 0; {
		var r io.Reader
		var err error
		switch extension {
		case ".gz":
			r, err = gzip.NewReader(in)
		case ".deflate":
			r, err = zlib.NewReader(in)
		case ".bz2":
			r = bzip2.NewReader(in)
		case ".zst":
			r, err = zstd.NewReader(io.MultiReader(in), zstd.WithDecoderConcurrency(1))
		default:
			block := make([]byte, binary.BigEndian.Uint32(in.Next(4)))
			if packed := in.Next(int(binary.BigEndian.Uint32(in.Next(4)))); extension == ".lz4" {
				_, err = lz4.UncompressBlock(packed, block)
			} else {
				block, err = snappy.DecodeStrict(nil, packed)
			}
			r = bytes.NewReader(block)
		}
		expect.NoError(t, err)
		_, err = plain.ReadFrom(r)
		expect.NoError(t, err)
	}
	return plain.String()
}

func TestOpenCompressedFileIsReadableToItsEnd(t *testing.T) {
	noise := make([]byte, 140_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, extension := range map[string]string{
		"gzip": ".gz", "DefaultCodec": ".deflate", "BZIP2": ".bz2", "lz4": ".lz4", "zstd": ".zst",
		"org.apache.hadoop.io.compress.SnappyCodec": ".snappy",
	} {
		at := newSite(t)
		s := at.open("hdfs.fileType = CompressedStream\nhdfs.codeC = " + name)
		deliver(t, s, ev("one"), ev(string(noise)))
		deliver(t, s, ev("two"))
		path, data, _ := strings.Cut(at.files()[0], "=")
		if path != "f.N"+extension+".tmp" {
			t.Errorf("%s: wrote %s", name, path)
		}
		if decompress(t, extension, []byte(data)) != "one\n"+string(noise)+"\ntwo\n" {
			t.Errorf("%s: read back something else", name)
		}
		expect.NoError(t, s.Close(context.Background()))
	}
}

func TestSequenceFileBytes(t *testing.T) {
	const key = "\x00\x00\x00\x00\x00\x00\x01\x02"
	for keys, want := range map[string]string{
		"": "\x22org.apache.hadoop.io.BytesWritable\x00\x00\x00\x00\x00\x00MARK" +
			"\x00\x00\x00\x0e\x00\x00\x00\x08" + key + "\x00\x00\x00\x02hi",
		"hdfs.writeFormat = text": "\x19org.apache.hadoop.io.Text\x00\x00\x00\x00\x00\x00MARK" +
			"\x00\x00\x00\x0b\x00\x00\x00\x08" + key + "\x02hi",
	} {
		at := newSite(t)
		s := at.open("hdfs.fileType = SequenceFile\n" + keys)
		expect.Equal(t, write(t, s, ev("bad", "timestamp", "x"), ev("hi", "timestamp", "258")), "0 rejected")
		expect.NoError(t, s.Close(context.Background()))
		header, records, _ := strings.Cut("f.N=SEQ\x06\x21org.apache.hadoop.io.LongWritable"+want, "MARK")
		marker := at.files()[0][len(header):][:16] // It is random.
		at.expect(header + marker + records)
	}
}

func TestVInt(t *testing.T) {
	for n, want := range map[int]string{0: "00", 127: "7f", 128: "8f80", 256: "8e0100", 1 << 24: "8c01000000"} {
		expect.Equal(t, []string{fmt.Sprintf("%x", appendVInt(nil, n))}, want)
	}
}
