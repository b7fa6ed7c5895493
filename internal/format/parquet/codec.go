package parquet

import (
	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	pqcompress "github.com/parquet-go/parquet-go/compress"

	"flume-agent/internal/format/compress"
)

var codecs = map[string]pqcompress.Codec{
	// The library's Snappy takes twice as long to save a little more, and its Zstandard keeps 16 MiB of history for each page.
	"snappy": &tuned{&pq.Snappy, s2.EncodeSnappy},
	"zstd":   &tuned{&pq.Zstd, compress.Zstd},
	"gzip":   &pq.Gzip,
	"none":   &pq.Uncompressed,
}

// tuned is a codec with another compressor for its format.
type tuned struct {
	pqcompress.Codec
	compress func(empty, src []byte) []byte
}

func (t *tuned) Encode(dst, src []byte) ([]byte, error) { return t.compress(dst[:0], src), nil }
