// Package compress packs one buffer at a time. The compressors' large tables
// are pooled, so a thousand open files cost no more memory than one.
package compress

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// Func appends src, compressed as one complete stream or block, to dst.
type Func func(dst, src []byte) []byte

// Writing to memory with constant settings cannot fail, so no error is looked at below.

type resettable interface {
	io.WriteCloser
	Reset(io.Writer)
}

var (
	gzipPool    = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zlibPool    = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
	deflatePool = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.DefaultCompression); return w }}
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		w, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
		return w
	})
)

func pooled(pool *sync.Pool, dst, src []byte) []byte {
	w, _ := pool.Get().(resettable)
	defer pool.Put(w)
	return stream(dst, src, func(out io.Writer) io.WriteCloser { w.Reset(out); return w })
}

func stream(dst, src []byte, open func(io.Writer) io.WriteCloser) []byte {
	out := bytes.NewBuffer(dst)
	w := open(out)
	_, _ = w.Write(src)
	_ = w.Close()
	return out.Bytes()
}

// Gzip appends a gzip member.
func Gzip(dst, src []byte) []byte { return pooled(&gzipPool, dst, src) }

// Zlib appends a zlib stream.
func Zlib(dst, src []byte) []byte { return pooled(&zlibPool, dst, src) }

// Deflate appends a bare deflate stream.
func Deflate(dst, src []byte) []byte { return pooled(&deflatePool, dst, src) }

// Zstd appends a Zstandard frame.
func Zstd(dst, src []byte) []byte { return zstdEncoder().EncodeAll(src, dst) }

// Bzip2 appends a bzip2 stream.
func Bzip2(dst, src []byte) []byte {
	// The level is the block size in 100 kB, which the writer allocates whatever it is given.
	level := min(1+len(src)/100_000, bzip2.BestCompression)
	return stream(dst, src, func(out io.Writer) io.WriteCloser {
		w, _ := bzip2.NewWriter(out, &bzip2.WriterConfig{Level: level})
		return w
	})
}

// XZ appends an xz stream.
func XZ(dst, src []byte) []byte {
	return stream(dst, src, func(out io.Writer) io.WriteCloser {
		w, _ := xz.WriterConfig{DictCap: min(max(len(src), 4<<10), 8<<20)}.NewWriter(out)
		return w
	})
}

// Snappy appends a bare Snappy block.
func Snappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, snappy.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))]
}

// LZ4 appends a bare LZ4 block.
func LZ4(dst, src []byte) []byte {
	dst = slices.Grow(dst, lz4.CompressBlockBound(len(src)))
	n, _ := lz4.CompressBlock(src, dst[len(dst):cap(dst)], nil)
	return dst[:len(dst)+n]
}
